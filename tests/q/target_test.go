package q_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

// deliver appends one message, and waits until its batch is accepted.
func (d *desk) deliver(record *kgo.Record) {
	d.t.Helper()
	d.putRecords(record)
	d.awaitCommit(record.Offset + 1)
}

func message(text string) *kgo.Record { return &kgo.Record{Value: []byte(text)} }

func TestTableTakesEachBatch(t *testing.T) {
	type c struct {
		before   string
		messages []string
		want     string
	}
	each(t, 1, map[string]c{
		"its meta fixes the types": {"trade:([] s:`$(); n:`real$())", []string{`{"n":1,"s":"a"}`}, "([] s:1#`a; n:1#1e)"},
		"keyed":                    {"trade:([s:`$()] n:`long$())", []string{`{"s":"a","n":1}`, `[{"s":"b","n":2},{"s":"a","n":3}]`}, "([s:`a`b] n:3 2)"},
		"untyped":                  {"trade:([] n:(); s:())", []string{`{"n":1,"s":"ab"}`, `{"n":2.5,"s":"cd"}`}, `([] n:1 2.5; s:("ab";"cd"))`},
		"long widens to float":     {"::", []string{`{"n":1}`, `{"n":2.5}`, `{"n":3}`}, "([] n:1 2.5 3)"},
		"date widens to timestamp": {"::", []string{`{"n":"2024-01-02"}`, `{"n":"2024-01-02T03:00:00"}`}, "([] n:2024.01.02D00:00:00 2024.01.02D03:00:00)"},
		"a long keeps its digits":  {"::", []string{`{"n":9007199254740993}`, `{"n":2.5}`}, "([] n:(9007199254740993;2.5))"},
		"nulls take a type":        {"::", []string{`{"a":1,"n":null}`, `{"a":2,"n":5}`}, "([] a:1 2; n:0N 5)"},
		"kinds mix":                {"::", []string{`{"n":1}`, `{"n":"ab"}`, `{"n":2}`}, `([] n:(1;"ab";2))`},
		"a column is added":        {"::", []string{`{"a":1}`, `{"a":2,"s":"xy"}`, `{"a":3}`}, `([] a:1 2 3; s:("";"xy";""))`},
		"lists widen":              {"::", []string{`{"n":[1,2]}`, `{"n":[1.5]}`}, "([] n:(1 2f;1#1.5))"},
		"objects differ":           {"::", []string{`{"n":{"a":1}}`, `{"n":{"b":2}}`}, "([] n:((1#`a)!1#1;(1#`b)!1#2))"},
		"objects had been alike":   {"trade:([] k:1 2; n:((1#`a)!1#1;(1#`a)!1#2))", []string{`{"k":3,"n":{"b":2}}`}, "([] k:1 2 3; n:((1#`a)!1#1;(1#`a)!1#2;(1#`b)!1#2))"},
	}, func(d *desk, c c) {
		d.Do(c.before, ".kafka.sub[h;T;`trade]")
		for _, text := range c.messages {
			d.deliver(message(text))
		}
		d.Match(c.want, "trade")
		d.Match("0", "count errs")
	})
}

// kdb+ folds a list of like dictionaries into a table, and peachq's batches never are.
func TestFoldedDictionariesFitOnlyThoseOfTheSameNamesAndTypes(t *testing.T) {
	d := open(t, 1)
	d.Do("rowsOf:{[column] flip`k`o!(til count column;column)}", "nest:{[column] flip(1#`p)!enlist column}")
	for name, c := range map[string]struct{ old, batch, fits string }{
		"alike":            {"([] a:1 2)", "([] a:3 4)", "1b"},
		"another name":     {"([] a:1 2)", "([] b:3 4)", "0b"},
		"another type":     {"([] a:1 2)", "([] a:1.5 2.5)", "0b"},
		"already mixed":    {"([] a:(1;1.5))", "([] a:3 4)", "1b"},
		"alike within":     {"nest([] a:1 2)", "nest([] a:3 4)", "1b"},
		"a name within":    {"nest([] a:1 2)", "nest([] b:3 4)", "0b"},
		"a type within":    {"nest([] a:1 2)", "nest([] a:1.5 2.5)", "0b"},
		"no longer nested": {"nest([] a:1 2)", "([] p:3 4)", "0b"},
	} {
		d.Do("old:"+c.old, "batch:"+c.batch, "trade:rowsOf old")
		require.Equal(t, c.fits, d.MustEval(".kafka.i.fits[`trade;.kafka.i.columnTypes`trade;rowsOf batch;`k`o]"), name)
		d.Do(".kafka.i.widen[`trade;rowsOf batch;`k`o]")
		d.Match("(old 0;old 1;batch 0;batch 1)", "{[i] trade[`o]i} each til 4")
	}
}

func TestKeyedTableTakesDictionariesWithOtherKeys(t *testing.T) {
	d := open(t, 1)
	d.Do("trade:1!flip`k`n!(1 2;([] a:1 2))", ".kafka.sub[h;T;`trade]")
	d.deliver(message(`[{"k":3,"n":{"b":3}},{"k":1,"n":{"b":4}},{"k":3,"n":{"b":5}}]`))
	d.Match("([k:1 2 3] n:((1#`b)!1#4;(1#`a)!1#2;(1#`b)!1#5))", "trade")
	d.Match("0", "count errs")
}

// Under -b, kdb+ lets a delivery set a global only by way of handle 0.
func TestDeliveryToAFunctionSetsNoGlobal(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.sub[h;T;{[msgs]}]", "before:-8!key`.kafka.i")
	d.deliver(message(`{"n":1}`))
	d.Match("before", "-8!key`.kafka.i")
}

func TestTableChangedMidStream(t *testing.T) {
	each(t, 1, map[string][2]string{
		"emptied":        {"delete from`trade", "([] n:1#2)"},
		"deleted":        {"delete trade from`.", "([] n:1#2)"},
		"retyped":        {"update\"e\"$n from`trade", "([] n:1 2e)"},
		"given a column": {"update s:`a from`trade", "([] n:1 2; s:`a`)"},
		"keyed":          {"trade:([n:1 2] s:`a`b)", "([n:1 2] s:`a`)"},
	}, func(d *desk, c [2]string) {
		d.Do(".kafka.sub[h;T;`trade]")
		d.deliver(message(`{"n":1}`))
		d.Do(c[0])
		d.deliver(message(`{"n":2}`))
		d.Match(c[1], "trade")
	})
}

func TestTableReplacedByANumberHoldsTheTopic(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.sub[h;T;`trade]", "trade:5")
	d.put(`{"n":1}`)
	d.awaitHold()
	d.Match("(5;1#1b)", "(trade;errs[`error]like\"*not a table*\")")
}

func TestTableMayShareItsNameWithALocalOfTheLibrary(t *testing.T) {
	d := open(t, 1)
	d.Do("g:h")
	for _, name := range []string{"t", "rows", "name", "h", "target", "sub", "shape", "rejects", "old", ".ns.trade"} {
		d.Do("![`.;();0b;`t`rows`name`h`target`sub`shape`rejects`old inter key`.]", ".kafka.sub[g;T;(`"+name+";"+opt("rejects_table", "`rejectsTable")+")]")
		for _, text := range []string{`{"n":1}`, `{"n":2}`, poison, `{"n":2.5}`} {
			d.deliver(message(text))
		}
		d.Match("([] n:1 2 2.5)", name)
	}
	d.Match("10", "count rejectsTable")
}

func TestFunctionGetsRowsRejectsAndMisc(t *testing.T) {
	d := open(t, 1)
	d.putRecords(message(`{"n":1}`), message(poison), &kgo.Record{Key: []byte("kk")})
	d.Do(".kafka.sub[h;T;({[rows;rejects;misc] `got set(rows;rejects;misc)};" + opt("ignore_errors", "1b") + ")]")
	d.awaitCommit(3)
	d.Match("(([] n:1 0N);1#1)", "(got 0;got[1]`offset)")
	d.Match("`topic`partitions`offsets`rows!(T;1#0i;0 2;2)", "-1_got 2")
	d.Match("(1#2;enlist 0x6b6b)", "got[2][`tombstones]`offset`msgkey")
}

func TestRawBatchesKeepEverythingAndJoin(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.sub[h;T;{[msgs] `raw upsert msgs}]")
	d.deliver(&kgo.Record{Key: []byte("kk"), Value: []byte("ab"), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte{1, 2}}}})
	d.deliver(&kgo.Record{Key: []byte{}, Value: []byte{}, Headers: []kgo.RecordHeader{{Key: "b", Value: []byte{3}}}})
	d.deliver(&kgo.Record{})
	d.Match("`topic`partition`offset`msgtime`msgkey`headers`data", "cols raw")
	d.Match("((0x6b6b;0#0x00;::);(0x6162;0#0x00;::))", "raw`msgkey`data")
	d.Match("((1#`a)!enlist 0x0102;(1#`b)!enlist 1#0x03;0)", "@[raw`headers;2;count]")
	d.Match("1#`batch", "exec decode from .kafka.subs h")
}

func TestProjectionsAreTargetsOfTheirRemainingRank(t *testing.T) {
	each(t, 1, map[string][2]string{
		"of upsert":  {"upsert[`got]", "`batch"},
		"with a gap": {"{[msgs;name] name set msgs}[;`got]", "`batch"},
		"of three":   {"{[name;rows;rejects;misc] name set rows}`got", "`json"},
	}, func(d *desk, c [2]string) {
		d.Do(".kafka.sub[h;T;" + c[0] + "]")
		d.deliver(message(`{"n":1}`))
		d.Match("(1;1#"+c[1]+")", "(count got;exec decode from .kafka.subs h)")
	})
}

func TestTargetMayUseItsOwnAlias(t *testing.T) {
	type c struct{ body, settled string }
	each(t, 1, map[string]c{
		"to publish":          {".kafka.pub[h;U;`;msgs`data]", "2=count .kafka.read[h;U]"},
		"to publish and wait": {"h(U;`;msgs`data)", "2=count .kafka.read[h;U]"},
		"to read":             {"`got set .kafka.read[h;(T;" + opt("decode", "`json") + ")]", "0 1~got`n"},
		"to commit":           {".kafka.commit[h;msgs]", "(1#2)~exec committed from .kafka.offsets h"},
		"to unsub":            {".kafka.unsub[h;T]", "0=count .kafka.subs h"},
		"to change target":    {".kafka.sub[h;T;`trade]", "(1#`trade)~exec target from .kafka.subs h"},
		"to .kafka.hclose":    {".kafka.hclose h", "0=count .kafka.conns[]"},
		"to hclose":           {"hclose h", "0=count .kafka.conns[]"},
		"but not to poll":     {"`got set @[.kafka.poll[h];0;{x}]", `got like"*inside a target*"`},
	}, func(d *desk, c c) {
		d.newTopic("U", 1)
		d.put(numbered(0, 2)...)
		d.Do(".kafka.sub[h;T;{[msgs] " + c.body + "}]")
		d.awaitCommit(2)
		d.Eventually(c.settled)
		d.Match("0", "count errs")
	})
}

func TestTargetThatClosesAndThenSignalsCommitsNothing(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":1}`)
	d.Do(".kafka.sub[h;T;{[msgs] .kafka.hclose h;'boom}]")
	d.AwaitStderr("boom")
	require.Empty(t, d.committed())
}

func TestSyncCallOnAnotherAliasDoesNotDisturbATarget(t *testing.T) {
	d := open(t, 1)
	out, own := d.newTopic("U", 1), d.newTopic("V", 1)
	d.put(numbered(0, 30)...)
	d.Do("g:.kafka.hopen(`:pq:kafka:c2;cfg)", ".kafka.sub[h;T;({[msgs] neg[h](V;`;msgs`data);g(U;`;msgs`data)};"+opt("max_per_wake", "3")+")]")
	d.awaitCommit(30)
	d.Match("0", "count errs")
	require.Equal(t, numbered(0, 30), d.broker.Values(own))
	require.Equal(t, numbered(0, 30), d.broker.Values(out))
}

func TestRowsArriveThroughTheUsersMessageHandler(t *testing.T) {
	d := open(t, 1)
	d.Do(".z.ps:{[message] value message}")
	d.reopen()
	d.Do(".kafka.sub[h;T;`trade]")
	d.deliver(message(`{"n":1}`))
	d.Match("1#1", "trade`n")
}

func TestDictionaryTargetRoutesEachMessage(t *testing.T) {
	d := open(t, 1)
	d.Do("quote:([] kind:`$(); n:`real$())", ".kafka.sub[h;T;(`t`q`f`!(`trade;`quote;{[rows;rejects;misc] `got set rows};`);"+opt("route", "`kind")+")]")
	for _, text := range []string{`{"kind":"t","n":1}`, `{"kind":"q","n":2}`, `{"kind":"f","n":3}`, `{"kind":"other"}`, `{"kind":"t","n":1.5}`} {
		d.deliver(message(text))
	}
	d.Match("(1 1.5;1#2e;1#3;0)", "(trade`n;quote`n;got`n;count errs)")
}

func TestEachWayOfWritingATopicNamesItsOwnTarget(t *testing.T) {
	if os.Getenv(broker.OutsideBrokers) != "" {
		t.Skip("a topic of one letter cannot be unique")
	}
	d := open(t, 1)
	for _, topic := range []string{"a", "b"} {
		d.broker.CreateTopic(topic, 1)
		d.broker.Produce(topic, 0, `{"from":"`+topic+topic+`"}`)
	}
	d.Do(`.kafka.sub[h;"a";` + "`ta];" + `.kafka.sub[h;"b";` + "`tb]")
	d.Eventually("2=exec sum messages from .kafka.subs h")
	d.Match(`(enlist"aa";enlist"bb")`, "(ta`from;tb`from)")
	d.Do(".kafka.sub[h;`a;`other]", `.kafka.unsub[h;"a\000"]`, `.kafka.unsub[h;enlist"b"]`)
	d.Match("(1#`a;1#`other)", ".kafka.subs[h]`topic`target")
}

func TestRunningBatchKeepsItsHandlers(t *testing.T) {
	each(t, 1, map[string]string{
		"after a sub":    ".kafka.sub[h;T;`other]",
		"after an unsub": ".kafka.unsub[h;T]",
	}, func(d *desk, change string) {
		d.Do("got:()", "f:{[rows;rejects;misc] `got set got,rows`n;"+change+"}", ".kafka.sub[h;T;(`a`b`c!(f;f;`trade);"+opt("route", "`kind")+")]")
		d.deliver(message(`[{"kind":"a","n":1},{"kind":"b","n":2},{"kind":"c","n":3}]`))
		d.Match("(1 2;1#3;0;0b)", "(got;trade`n;count errs;`other in key`.)")
	})
}

// On kdb+ every foreign key has type 20, whatever its key's type. peachq has none.
func TestForeignKeyColumnIsUpsertedWhateverItsKeysType(t *testing.T) {
	d := open(t, 1)
	for _, values := range []string{"`a`b", "1 2", "2024.01.02 2024.01.03"} {
		d.Match("1b", ".kafka.i.fits[`trade;`k`n!20 7h;([] k:"+values+"; n:1 2);`$()]")
	}
}

func TestTargetThatSubscribesAgainAndThenSignalsIsHeldOnce(t *testing.T) {
	d := open(t, 1)
	witness := d.newTopic("U", 1)
	d.put(`{"n":1}`)
	d.Do("runs:0", "f:{[msgs] `runs set runs+1;.kafka.sub[h;T;f];'boom}", ".kafka.sub[h;T;f]")
	d.awaitHold()
	d.broker.Produce(witness, 0, `{"n":1}`)
	d.Do(".kafka.sub[h;U;`other]")
	d.Eventually("1=exec sum messages from .kafka.subs h")
	d.Match("(1;1#`target)", "(runs;errs`code)")
	require.Zero(t, d.committed()[0])
}
