package destination

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/qsession"
)

func create(t *testing.T, c Config) Destination {
	t.Helper()
	d, err := New(c)
	require.NoError(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func connect(t *testing.T, c Config) (Destination, handle.Target) {
	t.Helper()
	d := create(t, c)
	target, err := d.Connect(t.Context())
	require.NoError(t, err)
	return d, target
}

func write(t *testing.T, d Destination, topic string, part *handle.Part) error {
	return d.Write(t.Context(), topic, part, time.Time{})
}

func partOf(rows *table.Table, changes *handle.Changes) *handle.Part {
	return &handle.Part{Part: decode.Part{Rows: rows, Changes: changes}}
}

func requireFinal(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.NotErrorIs(t, err, ErrDown)
}

// remote returns a q that has run lines, and the URL of its table t.
func remote(t *testing.T, lines ...string) (*qsession.Session, string) {
	t.Helper()
	q := qsession.Start(t)
	q.Do(lines...)
	return q, "kdb://" + q.Serve("127.0.0.1:0") + "/t"
}

// notes has a row for each pair of id and note.
func notes(cells ...any) *table.Table {
	rows := table.New("jC", "id", "note")
	for i := 0; i < len(cells); i += 2 {
		rows.AppendRow(cells[i], cells[i+1])
	}
	return rows
}

func deleting(ids ...int) *handle.Changes {
	changes := &handle.Changes{Keys: []string{"id"}, Deletes: table.New("j", "id")}
	for _, id := range ids {
		changes.Deletes.AppendRow(id)
	}
	return changes
}

const keyedNotes = `t:([id:1 2 3] note:("one";"two";"three"))`

func TestOnlyRowsWithNoTimeAreLeftToBeStamped(t *testing.T) {
	q, url := remote(t, "t:([] time:`timespan$(); id:`long$()); .seen.widths:()",
		".u.upd:{[name;x] .seen.widths,:count x; name insert $[16h=type x 0;x;enlist[count[x 0]#0D09:00],x]}")
	d, target := connect(t, Config{URL: url})
	require.Equal(t, handle.StoredTarget, target.Kind)
	rows := target.Template.Slice(0, 0)
	null := table.Timespan.Null()
	for id, time := range []int64{null, null, 5, 6, null} {
		rows.AppendRow(table.IntAtom(table.Timespan, time), id)
	}
	require.NoError(t, write(t, d, "topic", partOf(rows, nil)))
	q.Match("([] time:0D09:00 0D09:00,(`timespan$5 6),0D09:00; id:til 5)", "t")
	q.Match("1 2 1", ".seen.widths")
	requireFinal(t, write(t, d, "topic", partOf(rows, deleting(1))), ".u.upd cannot take deletes")
	requireFinal(t, write(t, d, "topic", partOf(notes(1, "a"), nil)), "the table has columns")
}

func TestChangesApplyToAKeyedTable(t *testing.T) {
	q, url := remote(t, keyedNotes)
	d, target := connect(t, Config{URL: url})
	require.Equal(t, []string{"id"}, target.Keys)
	truncate, unchanged, moved := deleting(), deleting(), deleting(2)
	truncate.Truncate = true
	unchanged.Unchanged = map[string][]int64{"note": {0, 2}}
	moved.Unchanged = map[string][]int64{"note": {0}}
	for name, tc := range map[string]struct {
		part *handle.Part
		want string
	}{
		"upsert":             {partOf(notes(3, "new", 4, "four"), nil), `([id:1 2 3 4] note:("one";"two";"new";"four"))`},
		"delete":             {partOf(notes(), deleting(2, 9)), `([id:1 3] note:("one";"three"))`},
		"delete then insert": {partOf(notes(1, "back"), deleting(1)), `([id:2 3 1] note:("two";"three";"back"))`},
		"truncate":           {partOf(notes(7, "seven"), truncate), `([id:enlist 7] note:enlist"seven")`},
		"unchanged":          {partOf(notes(2, "", 1, "new", 4, ""), unchanged), `([id:1 2 3 4] note:("new";"two";"three";""))`},
		"unchanged but gone": {partOf(notes(2, ""), moved), `([id:1 3 2] note:("one";"three";""))`},
	} {
		q.Do(keyedNotes)
		require.NoError(t, write(t, d, "topic", tc.part), name)
		q.Match(tc.want, "t")
	}
}

func TestChangesThatFailLeaveTheTableAsItWas(t *testing.T) {
	q, url := remote(t, keyedNotes, "before:t")
	d, _ := connect(t, Config{URL: url})
	rows := table.New("jj", "id", "other")
	rows.AppendRow(1, 1)
	requireFinal(t, write(t, d, "topic", partOf(rows, deleting(2))), "upsert signalled")
	q.Match("before", "t")

	otherKeys := deleting(2)
	otherKeys.Keys = []string{"note"}
	requireFinal(t, write(t, d, "topic", partOf(notes(), otherKeys)), "the table has keys [id]")
}

func TestATableMayShareItsNameWithALocalOfTheLambdas(t *testing.T) {
	q, url := remote(t)
	for _, name := range []string{"rows", "target", "changes", "find", "gone"} {
		q.Do(keyedNotes, name+":t")
		d, _ := connect(t, Config{URL: strings.TrimSuffix(url, "t") + name})
		require.NoError(t, write(t, d, "topic", partOf(notes(4, "four"), deleting(2))), name)
		q.Match("1 3 4", "(0!"+name+")`id")
	}
}

func TestANamedFunctionGetsATableAndAnyChanges(t *testing.T) {
	q, url := remote(t, keyedNotes, ".my.take:{[name;rows] got::(name;rows)}")
	d, _ := connect(t, Config{URL: url, Function: ".my.take"})
	require.NoError(t, write(t, d, "topic", partOf(notes(5, "five"), nil)))
	q.Match("(`t;([] id:enlist 5; note:enlist\"five\"))", "got")

	q.Do(".my.take:{[name;rows;changes] got::changes`deletes}")
	require.NoError(t, write(t, d, "topic", partOf(notes(), deleting(2))))
	q.Match("([] id:enlist 2)", "got")

	q.Do(`.my.take:{[name;rows] '"no room"}`)
	requireFinal(t, write(t, d, "topic", partOf(notes(5, "five"), nil)), ".my.take signalled: no room")
}

func TestAMissingTableIsFinalAndADeadRemoteIsNot(t *testing.T) {
	q, url := remote(t, keyedNotes)
	_, err := create(t, Config{URL: url + "ypo"}).Connect(t.Context())
	requireFinal(t, err, "no table named typo")

	d, _ := connect(t, Config{URL: url})
	q.Signal(os.Kill)
	q.Wait()
	require.ErrorIs(t, write(t, d, "topic", partOf(notes(5, "five"), nil)), ErrDown)
}

func TestBatchesOfDictionariesMayDifferInTheirKeys(t *testing.T) {
	for _, function := range []string{upsert, tickerplantUpdate} {
		q, url := remote(t, "t:([] id:`long$(); headers:())", ".u.upd:{[name;x] name insert x}")
		d, _ := connect(t, Config{URL: url, Function: function})
		for id, headers := range []table.Headers{table.Headers{}.Append("a", []byte{1}), table.Headers{}.Append("b", []byte{2}), nil} {
			rows := table.New("j ", "id", "headers")
			rows.AppendRow(id, headers.Dict())
			rows.AppendRow(id, headers.Dict())
			require.NoError(t, write(t, d, "topic", partOf(rows, nil)), "%s of batch %d", function, id)
		}
		q.Match("(1;1;0)", "count each t[`headers]0 2 4")
		q.Match("enlist 0x02", "t[`headers][2]`b")
	}
}

func TestALateWriteToAKeyedTableIsRefusedByTheRemote(t *testing.T) {
	for _, function := range []string{upsert, tickerplantUpdate, ".my.take"} {
		q, url := remote(t, keyedNotes, "before:t", ".my.take:{[name;rows] name upsert rows}", ".u.upd:{[name;x] name upsert flip`id`note!x}")
		d, _ := connect(t, Config{URL: url, Function: function})
		part := partOf(notes(4, "four", 5, "five"), nil)
		require.ErrorIs(t, d.Write(t.Context(), "topic", part, time.Now()), ErrLate, function)
		q.Match("before", "t")
		require.NoError(t, d.Write(t.Context(), "topic", part, time.Now().Add(time.Minute)), function)
		q.Match("5", "count t")
	}
}

func TestATextKeyMatchesItsRow(t *testing.T) {
	q, url := remote(t, `t:([note:("one";"two")] id:1 2)`)
	d, _ := connect(t, Config{URL: url})
	rows := table.New("Cj", "note", "id")
	rows.AppendRow("one", 5)
	rows.AppendRow("new", 6)
	require.NoError(t, write(t, d, "topic", partOf(rows, nil)))
	q.Match(`([note:("one";"two";"new")] id:5 2 6)`, "t")

	changes := &handle.Changes{Keys: []string{"note"}, Deletes: rows.Slice(0, 0), Dropped: []string{"id"}}
	require.NoError(t, write(t, d, "topic", partOf(rows, changes)))
	q.Match(`([note:("one";"two";"new")] id:5 0N 6)`, "t")
}

func TestAnEmptyTableTakesTheDeleteOfATextKey(t *testing.T) {
	q, url := remote(t, "t:([note:()] id:`long$())")
	d, _ := connect(t, Config{URL: url})
	rows, gone := table.New("Cj", "note", "id"), table.New("C", "note")
	rows.AppendRow("new", 6)
	gone.AppendRow("old")
	require.NoError(t, write(t, d, "topic", partOf(rows, &handle.Changes{Keys: []string{"note"}, Deletes: gone})))
	q.Match(`([note:enlist"new"] id:1#6)`, "t")
}
