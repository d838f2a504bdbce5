package cdc

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

type column struct {
	name string
	sqlType
}

// sourceTable is a table of PostgreSQL's, and what the workload does to it.
type sourceTable struct {
	name string
	// keys is how many columns, from the first, are the primary key.
	keys    int
	columns []column
	// added are columns that come in the course of the workload, and dropped names those that go.
	added   []column
	dropped []string
	// setUp is SQL to run once the table exists.
	setUp string
	// toasted stores large cells out of line, so that an update does not send those it leaves alone.
	toasted bool
	// onePartition is for changes that cannot be put in order across partitions.
	onePartition bool
	// fixedKeys spares the table changes of key.
	fixedKeys bool
	truncated bool
	// refusal, if not empty, is part of an error that may come in place of the table.
	refusal string
}

const userTypes = `create extension hstore; create type side as enum ('buy','sell');
create domain isin as varchar(12); create domain price as numeric(12,4);`

var (
	id     = column{"id", integer}
	serial = column{"n", integer}

	largeText  = text.from(func(r *rand.Rand) string { return strings.Repeat(words(r)+"-", 1200) })
	largeCells = []column{
		id, serial, {"t", largeText}, {"b", bytea.from(hexDigits(`\x`, 2200))},
		{"j", jsonb.from(func(r *rand.Rand) string { return `{"k":"` + largeText.random(r) + `"}` })},
		{"h", hstore.from(func(r *rand.Rand) string { return "k=>" + largeText.random(r) })},
		{"ta", text.array(300)}, {"ia", integer.array(650)}, {"la", bigint.array(330)}, {"ua", uuid.array(170)},
	}
)

var sourceTables = []sourceTable{
	{name: "inst", keys: 1, columns: []column{
		id, {"sym", textual("varchar(12)", words)}, {"name", text}, {"px", numeric(18, 4)}, {"lot", numeric(10, 0)}, {"free", free},
		{"dbl", float8}, {"rl", float4}, {"sm", smallint}, {"big", bigint}, {"listed", date}, {"upd", timestamptz},
		{"loc", timestamp}, {"loc3", instant("timestamp(3)", "ms")}, {"opens", timeOfDay}, {"opens3", span("time(3)", "ms", "%s")},
		{"ttz", timetz}, {"tenor", interval}, {"uid", uuid}, {"attrs", jsonb}, {"sd", side}, {"blob", bytea},
		{"active", boolean}, {"cash", money},
		{"ccy", sqlType{name: "char(3)", random: oneOf("USD", "GB"), text: quoted, letter: "C"}},
	}},
	{name: "arrays", keys: 1, columns: []column{
		id, {"tags", text.array(0)}, {"lots", integer.array(0)}, {"ticks", numeric(10, 2).array(0)}, {"days", date.array(0)},
		{"flags", boolean.array(0)}, {"uids", uuid.array(0)}, {"zoned", timestamptz.array(0)}, {"local", timestamp.array(0)},
		{"free", free.from(digits(3, 3)).array(0)},
		// Debezium drops an array of enums that holds a null.
		{"sides", side.array(0).from(oneOf("{}", "{buy}", "{sell,buy}"))},
	}},
	{name: "edges", keys: 1, columns: []column{
		id, {"f", float8.or("NaN", "Infinity", "-Infinity")}, {"r", float4.or("NaN", "Infinity", "-Infinity")},
		{"d", date.or("infinity", "-infinity", "9999-12-31")},
		{"ts", timestamp.or("infinity", "-infinity", "9999-12-31 23:59:59", "0001-01-01")},
		{"tz", timestamptz.or("infinity", "-infinity", "9999-12-31 23:59:59Z", "0001-01-01Z")},
		{"t", timeOfDay.or("24:00")}, {"wide", numeric(38, 0)}, {"fine", numeric(38, 18)},
	}},
	{name: "misc", keys: 1, columns: []column{
		id, {"b1", bit1}, {"b8", bit8}, {"ip", textual("inet", oneOf("10.0.0.0/8", "192.0.2.0/24"))},
		{"r", textual("int4range", oneOf("[1,5)", "[2,)", "empty"))}, {"x", textual("xml", oneOf("<a/>", "<b>c</b>"))},
		{"ts0", instant("timestamp(0)", "ms")}, {"isin", textual("isin", words)},
		{"pr", numeric(12, 4).named("price")},
	}},
	{name: "points", keys: 1, columns: []column{id, {"pt", point}}},
	{name: "negative_scale", keys: 1, columns: []column{id, {"neg", hundreds}}},
	{name: "names", keys: 1, columns: []column{
		id, {"type", text}, {"value", integer}, {"key", text}, {"op", text}, {"after", integer}, {"payload", text}, {"schema", text},
	}},
	{name: "text_key", keys: 1, columns: []column{{"sym", text}, {"px", float8}}},
	{name: "uuid_key", keys: 1, columns: []column{{"u", uuid}, serial}},
	{name: "wide_key", keys: 1, columns: []column{
		{"k", numeric(20, 0).from(func(r *rand.Rand) string { return fmt.Sprint(1<<53 + r.IntN(40)) })}, serial,
	}},
	{name: "three_keys", keys: 3, columns: []column{
		{"ex", text.from(oneOf("XNAS", "XLON"))}, {"sym", text.from(oneOf("A", "BB", "VOD"))}, {"d", date}, {"px", numeric(10, 2)},
	}},
	{
		name: "defaults", keys: 1,
		columns: []column{id, {"qty", integer}, {"ccy", text}, {"ok", boolean}, {"px", numeric(10, 2)}},
		setUp:   "alter table defaults alter qty set default 100, alter ccy set default 'USD', alter ok set default true, alter px set default 1.25",
	},
	{name: "toast", keys: 1, columns: largeCells, toasted: true, fixedKeys: true},
	{name: "toast_moved", keys: 1, columns: largeCells, toasted: true, onePartition: true},
	// Debezium has no placeholder for these arrays, so it needs the old row.
	{
		name: "toast_full", keys: 1, toasted: true, setUp: "alter table toast_full replica identity full",
		columns: []column{id, serial, {"t", largeText}, {"fa", float8.array(330)}, {"za", timestamptz.array(330)}},
	},
	{
		name: "altered", keys: 1, columns: []column{id, serial, {"old", text}, {"older", float8}},
		added: []column{{"px", float8}, {"note", text}}, dropped: []string{"older", "old"},
	},
	{name: "widened", keys: 1, columns: []column{id, serial}, added: []column{{"px", float8}, {"note", text}, {"at", timestamp}}},
	{name: "truncated", keys: 1, columns: []column{id, serial}, truncated: true, onePartition: true},
	// Whether a truncate can be put in order depends on which partition is fetched first.
	{name: "truncated_spread", keys: 1, columns: []column{id, serial}, truncated: true, refusal: "truncate"},
}

// all has every column that the table ever has.
func (s sourceTable) all() []column { return slices.Concat(s.columns, s.added) }

// final has the columns that it ends with.
func (s sourceTable) final() []column {
	return slices.DeleteFunc(s.all(), func(c column) bool { return slices.Contains(s.dropped, c.name) })
}

func (s sourceTable) keyNames() (names []string) {
	for _, c := range s.columns[:s.keys] {
		names = append(names, c.name)
	}
	return names
}

const (
	snapshotRows = 8
	steps        = 90
)

// workload writes the SQL for one table.
type workload struct {
	sourceTable
	r *rand.Rand
	// present has the columns that exist at this point.
	present []column
	// keyPool has the keys to choose from: few, so that deleted ones come back.
	keyPool []string
}

// script returns the SQL for before the connectors' snapshots, and for after them.
func (s sourceTable) script(r *rand.Rand) (before, after []string) {
	w := workload{sourceTable: s, r: r, present: slices.Clone(s.columns)}
	for range 24 {
		w.keyPool = append(w.keyPool, join(s.columns[:s.keys], func(c column) string { return literal(c.random(r)) }))
	}
	before = append(w.create(), s.setUp)
	for range snapshotRows {
		before = append(before, w.insert())
	}
	rare := w.rareChanges()
	for step := range steps {
		if change, due := rare[step]; due {
			after = append(after, change())
		}
		after = append(after, w.change())
	}
	return before, after
}

func (w *workload) create() []string {
	statements := []string{fmt.Sprintf("create table %s(%s, primary key(%s))",
		w.name, join(w.columns, column.definition), w.key())}
	if w.toasted {
		for _, c := range w.columns[2:] {
			statements = append(statements, fmt.Sprintf("alter table %s alter %q set storage external", w.name, c.name))
		}
	}
	return statements
}

// rareChanges gives, by step, the changes to the table as a whole.
func (w *workload) rareChanges() map[int]func() string {
	var changes []func() string
	for _, c := range w.added {
		changes = append(changes, func() string {
			w.present = append(w.present, c)
			return fmt.Sprintf("alter table %s add %s", w.name, c.definition())
		})
	}
	for _, name := range w.dropped {
		changes = append(changes, func() string {
			w.present = slices.DeleteFunc(w.present, func(c column) bool { return c.name == name })
			return fmt.Sprintf("alter table %s drop %q", w.name, name)
		})
	}
	if w.truncated {
		changes = slices.Repeat([]func() string{func() string { return "truncate " + w.name }}, 3)
	}
	// The last steps are spared, since only a later change of a row shows that a column has gone.
	byStep := map[int]func() string{}
	for i, step := range w.r.Perm(steps - 10)[:len(changes)] {
		byStep[step] = changes[i]
	}
	return byStep
}

func (w *workload) change() string {
	switch n := w.r.IntN(10); {
	case n < 4:
		return w.insert()
	case n < 5:
		return fmt.Sprintf("delete from %s where %s", w.name, w.someRow())
	case n < 7 && !w.fixedKeys:
		to := w.someKey()
		return fmt.Sprintf("update %[1]s set (%[2]s) = row(%[3]s) where %[4]s and not exists (select from %[1]s where (%[2]s) = (%[3]s))",
			w.name, w.key(), to, w.someRow())
	}
	values := w.present[w.keys:]
	var changed []column
	for _, i := range w.r.Perm(len(values))[:1+w.r.IntN((len(values)+1)/2)] {
		changed = append(changed, values[i])
	}
	return fmt.Sprintf("update %s set %s where %s", w.name,
		join(changed, func(c column) string { return fmt.Sprintf("%q = %s", c.name, w.value(c)) }), w.someRow())
}

func (w *workload) insert() string {
	return fmt.Sprintf("insert into %s values (%s, %s) on conflict do nothing", w.name, w.someKey(), join(w.present[w.keys:], w.value))
}

func (w *workload) value(c column) string {
	if w.r.IntN(6) == 0 {
		return "null"
	}
	return literal(c.random(w.r))
}

func (w *workload) key() string     { return strings.Join(w.keyNames(), ", ") }
func (w *workload) someKey() string { return w.keyPool[w.r.IntN(len(w.keyPool))] }
func (w *workload) someRow() string { return fmt.Sprintf("(%s) = (%s)", w.key(), w.someKey()) }

func (c column) definition() string { return fmt.Sprintf("%q %s", c.name, c.sqlType.name) }

func literal(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

func join(columns []column, part func(column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = part(c)
	}
	return strings.Join(parts, ", ")
}
