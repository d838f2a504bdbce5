package decode

import (
	"bytes"
	"slices"
	"strings"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// ignoreList is the option ignore: the payloads and records to drop, such as heartbeats.
type ignoreList struct {
	payloads []string
	keys     []ignoredKey
}

type ignoredKey struct {
	key    string
	values []string // nil for any value
}

func parseIgnore(set *option.Set) ignoreList {
	var list ignoreList
	if value, _ := option.Ignore.Get(set); value != nil && !list.add(value) {
		option.Ignore.Want(set, "payloads, or a dictionary of key to values")
	}
	return list
}

func (l *ignoreList) add(v table.Value) bool {
	if text, ok := table.Text(v); ok {
		// A feed may send the word bare, or as a JSON string.
		text = strings.TrimSpace(text)
		l.payloads = append(l.payloads, text, `"`+text+`"`)
		return true
	}
	if items, ok := table.Items(v); ok {
		if vec, isVector := v.(*table.Vector); isVector && vec.Type == table.Byte {
			return l.add(table.String(string(vec.Data)))
		}
		return !slices.ContainsFunc(items, func(item table.Value) bool { return !l.add(item) })
	}
	keys, values, ok := option.Entries(v)
	for i := 0; ok && i < len(keys); i++ {
		rule := ignoredKey{key: keys[i]}
		if values[i] != nil {
			rule.values, ok = valueTexts(values[i])
		}
		l.keys = append(l.keys, rule)
	}
	return ok
}

func valueTexts(v table.Value) ([]string, bool) { return option.TextsBy(v, cell.ValueText) }

func (l *ignoreList) hasPayload(value []byte) bool {
	value = bytes.TrimSpace(value[json.Start(value):])
	for _, payload := range l.payloads {
		if string(value) == payload {
			return true
		}
	}
	return false
}

func (l *ignoreList) hasRecord(t *tape.Tape, at int) bool {
	for _, rule := range l.keys {
		if member := t.Member(at, rule.key); member >= 0 && rule.matches(textOf(t, member)) {
			return true
		}
	}
	return false
}

func (l *ignoreList) names(key string) bool {
	return slices.ContainsFunc(l.keys, func(rule ignoredKey) bool { return rule.key == key })
}

// mayMatch reports false only if no rule matches key with the JSON value at src[i:].
func (l *ignoreList) mayMatch(key string, src []byte, i int) bool {
	for _, rule := range l.keys {
		if rule.key == key {
			if text := plainText(src, i); text == nil || rule.matches(text) {
				return true
			}
		}
	}
	return false
}

func (rule ignoredKey) matches(text []byte) bool {
	for _, value := range rule.values {
		if string(text) == value {
			return true
		}
	}
	return rule.values == nil
}

// textOf returns a value as it is written, which is how options name values.
func textOf(t *tape.Tape, at int) []byte {
	n := &t.Nodes[at]
	if len(t.Text(at)) > 0 && n.Kind != tape.Atom {
		return t.Text(at)
	}
	start := len(t.Scratch)
	t.Scratch = cell.AppendNodeText(t.Scratch, n, t.Text(at))
	return t.Scratch[start:]
}
