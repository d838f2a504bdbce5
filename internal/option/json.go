package option

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// FromJSON returns one JSON value as q would give it. An object is a dictionary
// in its own key order, a string a char vector, an array a general list, null is
// (::), and a number without a point or an exponent is a long, exactly.
func FromJSON(text []byte) (table.Value, error) {
	if json.Start(text) == len(text) {
		return nil, errors.New("want a JSON value, got none")
	}
	var parsed tape.Tape
	parsed.Reset(text)
	if err := new(json.Scanner).Parse(&parsed); err != nil {
		return nil, err
	}
	if parsed.Next(0) < len(parsed.Nodes) {
		return nil, errors.New("want one JSON value, got several")
	}
	return valueAt(&parsed, 0)
}

func valueAt(t *tape.Tape, at int) (table.Value, error) {
	switch node := &t.Nodes[at]; node.Kind {
	case tape.Null:
		return nil, nil
	case tape.Bool:
		return table.BoolAtom(node.Bits != 0), nil
	case tape.Number:
		return numberOf(string(t.Text(at)), node.Flags&(tape.Fraction|tape.NonFinite) == 0)
	case tape.Array, tape.Object:
		return containerAt(t, at)
	default:
		return table.String(string(t.Text(at))), nil
	}
}

func numberOf(text string, whole bool) (table.Value, error) {
	if !whole {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("%.40s does not fit a float", text)
		}
		return table.FloatAtom(table.Float, f), nil
	}
	// The lowest long is q's null, which an option would take for "not given".
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n == table.Long.Null() {
		return nil, fmt.Errorf("%.40s does not fit a long", text)
	}
	return table.IntAtom(table.Long, n), nil
}

func containerAt(t *tape.Tape, at int) (table.Value, error) {
	// The keys are strings, since a symbol cannot hold the NUL that a key can.
	keys, items := table.NewList(table.Char), table.Of()
	for i := at + 1; i < t.Next(at); i = t.Next(i) {
		item, err := valueAt(t, i)
		if err != nil {
			return nil, err
		}
		keys.AppendText(t.Key(i))
		items.Append(item)
	}
	if t.Nodes[at].Kind == tape.Array {
		return items, nil
	}
	return &table.Dict{Keys: keys, Values: items}, nil
}
