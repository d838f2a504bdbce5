package destination

import (
	"context"
	_ "embed" // the q lambdas
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/q"
	"github.com/qkafka/qkafka/table"
)

const (
	tickerplantUpdate = ".u.upd"
	upsert            = "upsert"
)

// The lambdas need nothing loaded on the remote, and define nothing there.
var (
	// firstRow returns a table's first row, which shows its columns, keys and nested types.
	// It returns :: if there is no such table.
	//go:embed first_row.q
	firstRow string
	// allOrNothing applies changes and upserts, and on a signal puts the table back as it was.
	//go:embed all_or_nothing.q
	allOrNothing string
	// callUnpadded makes a call for rows that qipc.Rows had to pad.
	//go:embed call_unpadded.q
	callUnpadded string
)

var (
	applyChanges = qText(allOrNothing + "[" + q.ApplyChanges() + ";" + q.Upsert() + "]")
	upsertByKey  = qText(q.Upsert())
)

func qText(source string) table.Value { return table.String(strings.Join(strings.Fields(source), " ")) }

// kdb is a table in a remote q process.
type kdb struct {
	endpoint   endpoint
	table      string
	configured string // Config.Function

	connection *connection // nil until Connect, and after an outage
	target     handle.Target
}

func (k *kdb) String() string { return "kdb://" + k.endpoint.address + "/" + k.table }

func (k *kdb) Close() error {
	if k.connection != nil {
		k.connection.close()
		k.connection = nil
	}
	return nil
}

func (k *kdb) Connect(ctx context.Context) (handle.Target, error) {
	_ = k.Close()
	var err error
	k.connection, err = k.endpoint.dial(ctx)
	if err == nil {
		k.target, err = k.describe(ctx)
	}
	if err != nil {
		_ = k.Close()
		return handle.Target{}, fmt.Errorf("%s: %w", k, err)
	}
	return k.target, nil
}

func (k *kdb) describe(ctx context.Context) (handle.Target, error) {
	target := handle.Target{Kind: handle.StoredTarget, Name: k.table}
	response, err := k.connection.call(ctx, qText(firstRow), table.Sym(k.table))
	if err != nil {
		return target, err
	}
	row, err := qipc.Decode(response)
	if err != nil {
		return target, fmt.Errorf("asking for the table's columns: %w", err)
	}
	target.Template, _ = table.Unkeyed(row)
	if target.Template == nil {
		return target, fmt.Errorf("it has no table named %s", k.table)
	}
	if keyed, ok := row.(*table.Dict); ok {
		target.Keys = keyed.Keys.(*table.Table).Names
	}
	return target, nil
}

func (k *kdb) function() string {
	switch {
	case k.configured != "":
		return k.configured
	case len(k.target.Keys) > 0:
		return upsert
	}
	return tickerplantUpdate
}

// Check is nil: q IPC carries every value that the decoder gives.
func (*kdb) Check() handle.RowCheck { return nil }

// remoteSignals are the signals that report the remote's own state, not a bad row.
var remoteSignals = []string{"wsfull", "-w abort", "stop", "stack", "limit", "noupdate", "access", "threadview", "conn", "close", "timeout"}

// IsCausedByRows blames the rows for a signal only if the same call succeeds with
// no rows. Otherwise a broken remote would have every message rejected.
func (k *kdb) IsCausedByRows(ctx context.Context, part *handle.Part, err error) bool {
	signal, signalled := errors.AsType[qipc.Error](err)
	if !signalled || k.connection == nil || slices.Contains(remoteSignals, string(signal)) || strings.Contains(string(signal), "OS reports") {
		return false
	}
	if k.function() == upsert {
		// An upsert of no rows checks little, so check that the table is unchanged.
		now, err := k.describe(ctx)
		return err == nil && SameColumns(k.target, now)
	}
	none := &handle.Part{}
	none.Rows = part.Rows.Slice(0, 0)
	if c := part.Changes; c != nil {
		none.Changes = &handle.Changes{Keys: c.Keys, Deletes: c.Deletes.Slice(0, 0)}
	}
	return k.send(ctx, time.Time{}, table.Sym(k.function()), none.Rows, changesOf(none)) == nil
}

func (k *kdb) Write(ctx context.Context, _ string, part *handle.Part, until time.Time) error {
	err := k.write(ctx, part, until)
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrDown) {
		_ = k.Close() // a late answer must not be taken as the answer to the next call
	}
	return fmt.Errorf("%s: %w", k, err)
}

func (k *kdb) write(ctx context.Context, part *handle.Part, until time.Time) error {
	switch function := k.function(); {
	case k.connection == nil:
		return down(errors.New("not connected"))
	case part.Rows.Len() == 0 && !doesMoreThanUpsert(part):
		return nil
	case function == tickerplantUpdate:
		return k.update(ctx, part, until)
	case function == upsert:
		return k.upsert(ctx, part, until)
	default:
		return k.send(ctx, until, table.Sym(function), part.Rows, changesOf(part))
	}
}

func (k *kdb) update(ctx context.Context, part *handle.Part, until time.Time) error {
	if part.Changes != nil {
		return errors.New(".u.upd cannot take deletes or change events: use upsert on a keyed table, or a function of your own")
	}
	// .u.upd takes columns without names, so the remote could not detect a mismatch.
	if want := k.target.Template.Names; !slices.Equal(part.Rows.Names, want) {
		return fmt.Errorf("the table has columns %v, and the batch %v", want, part.Rows.Names)
	}
	for run := range tickerplantRuns(part.Rows) {
		if err := k.send(ctx, until, table.Sym(tickerplantUpdate), run, nil); err != nil {
			return err
		}
	}
	return nil
}

func (k *kdb) upsert(ctx context.Context, part *handle.Part, until time.Time) error {
	if c := part.Changes; c != nil && len(k.target.Keys) == 0 {
		return errors.New("deletes and change events need a keyed table")
	} else if c != nil && len(c.Keys) > 0 && !slices.Equal(slices.Sorted(slices.Values(c.Keys)), slices.Sorted(slices.Values(k.target.Keys))) {
		return fmt.Errorf("the table has keys %v, and the messages %v", k.target.Keys, c.Keys)
	}
	if doesMoreThanUpsert(part) {
		return k.send(ctx, until, applyChanges, part.Rows, changesOf(part))
	}
	if len(k.target.Keys) > 0 {
		return k.send(ctx, until, upsertByKey, part.Rows, nil)
	}
	// kdb+ does not look a keyword up by its symbol.
	return k.send(ctx, until, qText(upsert), part.Rows, nil)
}

// request is a call of function on the table's name, rows and any changes.
func (k *kdb) request(function table.Value, rows *table.Table, changes table.Value) []table.Value {
	name, data, asColumns := table.Sym(k.table), qipc.Rows(rows), k.function() == tickerplantUpdate
	if _, plain := data.(*table.Table); !plain {
		return []table.Value{qText(callUnpadded), function, name, data, table.BoolAtom(asColumns), changes}
	}
	if asColumns {
		data = listOf(rows.Columns)
	}
	if changes == nil {
		return []table.Value{function, name, data}
	}
	return []table.Value{function, name, data, changes}
}

func (k *kdb) send(ctx context.Context, until time.Time, function table.Value, rows *table.Table, changes table.Value) (err error) {
	request := k.request(function, rows, changes)
	if len(k.target.Keys) > 0 {
		err = k.connection.callBefore(ctx, until, request)
	} else {
		err = k.connection.callForSignal(ctx, request)
	}
	if signal, signalled := errors.AsType[qipc.Error](err); signalled {
		return fmt.Errorf("%s signalled: %w", k.function(), signal)
	}
	return err
}

func doesMoreThanUpsert(part *handle.Part) bool {
	c := part.Changes
	return c != nil && (c.Truncate || c.Deletes.Len() > 0 || len(c.Unchanged) > 0 || len(c.Dropped) > 0)
}

// changesOf returns a part's changes as the dictionary that a q subscriber gets in misc, or nil if it has none.
func changesOf(part *handle.Part) table.Value {
	c := part.Changes
	if c == nil {
		return nil
	}
	var deletes table.Value = c.Deletes
	if len(c.Deletes.Columns) == 0 {
		deletes = table.Of() // kdb+ has no table without columns
	}
	return table.NewDict([]string{"keycols", "truncate", "deletes", "unchanged", "dropped"},
		table.Symbols(c.Keys...), table.BoolAtom(c.Truncate), deletes, part.Unchanged(), table.Symbols(c.Dropped...))
}
