package q_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestPublishedRowsArriveAndMatch(t *testing.T) {
	d := open(t, 4)
	d.Do("n:100000", "sent:([] id:til n; time:2024.01.02D03:00:00+n?1D; sym:n?`3; px:n?100f; size:n?100i; lot:\"h\"$n?9; fee:n?1e; buy:n?0b; day:2024.01.01+n?99; note:string n?`4)",
		"trade:0#sent", ".kafka.sub[h;T;`trade]", ".kafka.append[h;T;sent]")
	d.awaitRows("trade", 100000)
	// Rows are found by id because peachq 0.78 missorts some long vectors made of ascending runs.
	d.Match("(n;1b)", "(count trade;sent~trade trade[`id]?til n)")
}

func TestRowsArriveByThemselvesAtThePrompt(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.sub[h;T;{[rows;rejects;misc] -2 \"got \",-3!last rows`n}]")
	d.put(`{"n":1}`)
	d.AwaitStderr("got 1")
	d.put(`{"n":2}`)
	d.AwaitStderr("got 2")
	d.awaitCommit(2)
}

func TestBadMessageHoldsOnlyItsTopic(t *testing.T) {
	d := open(t, 1)
	other := d.newTopic("U", 1)
	d.put(`{"n":0}`, poison, `{"n":2}`)
	d.Do("trade:quote:([] n:`long$())", ".kafka.sub[h;T;`trade]", ".kafka.sub[h;U;`quote]")
	d.awaitHold()
	d.put(`{"n":3}`)
	d.broker.Produce(other, 0, numbered(0, 5)...)
	d.awaitRows("quote", 5)
	d.Match("enlist`h`code`topic`partition`offset!(h;`decode;T;0i;1)", "delete error from errs")
	d.Match("(0;1#T)", "(count trade;exec topic from .kafka.subs h where paused)")
	require.Empty(t, d.committed())

	d.Do(".kafka.sub[h;T;(`trade;" + opt("ignore_errors", "1b") + ")]")
	d.awaitRows("trade", 3)
	d.Match("(0 2 3;1)", "(trade`n;count errs)")
	d.Match("(`trade;`json;4;1;0;3;0b)", "first[select from .kafka.subs h where topic=T]`target`decode`messages`rejected`tombstones`lastoffset`paused")
}

func TestSignallingTargetHoldsItsBatch(t *testing.T) {
	each(t, 1, map[string]string{
		"subscribing again": ".kafka.sub[h;T;`trade]",
		"after unsub":       ".kafka.unsub[h;T];.kafka.sub[h;T;`trade]",
	}, func(d *desk, resuming string) {
		d.put(numbered(0, 3)...)
		d.Do(".kafka.sub[h;T;{[msgs] 'boom}]")
		d.awaitHold()
		d.Match("(1#`target;1#1b)", "(errs`code;errs[`error]like\"*boom*\")")
		require.Empty(d.t, d.committed())
		d.Do(resuming)
		d.awaitCommit(3)
		d.Match("0 1 2", "trade`n")
	})
}

func TestDefaultErrcbWritesALine(t *testing.T) {
	d := open(t, 1)
	d.put(poison)
	d.Do("delete errcb from`.kafka", `system"l build/kafka.q"`, ".kafka.sub[h;T;`trade]")
	d.AwaitStderr("kafka decode " + d.topic + " partition 0 offset 0")
}

func TestSignallingErrcbDoesNotStopDeliveries(t *testing.T) {
	d := open(t, 1)
	d.put(poison)
	d.Do(".kafka.errcb:{[h;code;reason] 'oops}", ".kafka.sub[h;T;`trade]")
	d.AwaitStderr("oops")
	d.Do(".kafka.sub[h;T;{[msgs] `raw set msgs}]")
	d.awaitRows("raw", 1)
}

func TestNewAliasMissesAndRepeatsNothing(t *testing.T) {
	each(t, 2, map[string]string{".kafka.hclose": ".kafka.hclose h", "hclose": "hclose h", "reopening alone": "::"}, func(d *desk, closing string) {
		subscribe := ".kafka.sub[h;T;(`trade;" + opt("max_per_wake", "7") + ")]"
		d.broker.Produce(d.topic, 0, numbered(0, 500)...)
		d.broker.Produce(d.topic, 1, numbered(500, 1000)...)
		d.Do("trade:([] n:`long$())", subscribe+";while[100>count trade;.kafka.poll[h;100]];"+closing+";h:.kafka.hopen(`:pq:kafka:c1;cfg)", subscribe)
		d.Eventually("{(0<count x)and all 0=x`lag}.kafka.offsets h")
		d.Match("til 1000", "`#asc trade`n")
	})
}

func TestSubscribingAgainOnlyChangesTheTarget(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 2)...)
	d.Do(".kafka.sub[h;T;`one]")
	d.awaitRows("one", 2)
	d.Do(".kafka.sub[h;T;`two]")
	d.put(numbered(2, 4)...)
	d.awaitRows("two", 2)
	d.Match("(0 1;2 3)", "(one`n;two`n)")
	d.Do(".kafka.unsub[h;T]")
	d.Match("0", "count .kafka.subs h")
}

func TestDecodeOptionsShapeTheRows(t *testing.T) {
	type c struct{ options, want string }
	each(t, 1, map[string]c{
		"none":   {"::", "`n`d!(1;`a`b!2 3)"},
		"types":  {opt("types", "`n`d!\"f \""), "(1#`n)!1#1f"},
		"path":   {opt("path", "`d"), "`a`b!2 3"},
		"string": {opt("decode", "`string"), `(1#` + "`data" + `)!enlist"{\"n\":1,\"d\":{\"a\":2,\"b\":3}}"`},
		"bytes":  {opt("decode", "`bytes"), `(1#` + "`data" + `)!enlist"x"$"{\"n\":1,\"d\":{\"a\":2,\"b\":3}}"`},
		"meta": {"`path`meta!(`d;`topic`partition`offset`msgtime`msgkey)",
			"`topic`partition`offset`msgtime`msgkey`a`b!(T;0i;0;2024.01.01D00:00:00;0x6b6b;2;3)"},
	}, func(d *desk, c c) {
		d.putRecords(&kgo.Record{Key: []byte("kk"), Value: []byte(`{"n":1,"d":{"a":2,"b":3}}`), Timestamp: newYear})
		d.Do(".kafka.sub[h;T;(`trade;" + c.options + ")]")
		d.awaitRows("trade", 1)
		d.Match(c.want, "first trade")
	})
}

func TestBadOptionsAreNamedAtTheCall(t *testing.T) {
	d := open(t, 1)
	for _, name := range []string{"types", "meta", "decode", "ignore_errors", "store_rejects", "rejects_table", "max_per_wake",
		"path", "tombstones", "commit", "partition", "offset", "msgtime", "until", "limit", "tail", "nonesuch"} {
		for _, call := range []string{".kafka.sub[h;T;(`trade;" + opt(name, "1.5") + ")]", ".kafka.read[h;(T;" + opt(name, "1.5") + ")]"} {
			_, err := d.Eval(call)
			if assert.Error(t, err, call) {
				assert.Regexp(t, "^kafka .*"+name, err.Error(), call)
			}
		}
	}
}

func TestRejectsAreStoredForReplay(t *testing.T) {
	each(t, 1, map[string][2]string{
		"store_rejects": {opt("store_rejects", "1b"), "reject_errors"},
		"rejects_table": {opt("rejects_table", "`bad"), "bad"},
	}, func(d *desk, c [2]string) {
		d.put(poison, `{"n":1}`)
		d.Do(".kafka.sub[h;T;(`trade;" + c[0] + ")]")
		d.awaitRows("trade", 1)
		d.putRecords(&kgo.Record{Key: []byte("kk"), Value: []byte("42")})
		d.awaitRows(c[1], 2)
		d.Do("r:"+c[1], ".kafka.read[h;T]")
		d.Match("r", c[1])
		d.Match("(`topic`partition`offset;`msgtime`msgkey`error`bytes)", "(keys r;cols value r)")
		d.Match(`(0 2;(::;0x6b6b);"x"$("not json";"42"))`, "(0!r)`offset`msgkey`bytes")
	})
}

func TestTombstones(t *testing.T) {
	type c struct{ target, settled string }
	const keep = "{[rows;rejects;misc] `trade upsert rows}"
	each(t, 1, map[string]c{
		"hold a table":          {"`trade", "(1#`decode)~errs`code"},
		"are a function's rows": {keep, "1 0N~trade`n"},
		"row":                   {"(`trade;" + opt("tombstones", "`row") + ")", "1 0N~trade`n"},
		"skip":                  {"(`trade;" + opt("tombstones", "`skip") + ")", "1 1~count[trade],exec tombstones from .kafka.subs h"},
		"reject":                {"(" + keep + ";" + opt("tombstones", "`reject") + ")", "(1#`decode)~errs`code"},
	}, func(d *desk, c c) {
		d.putRecords(&kgo.Record{Value: []byte(`{"n":1}`)}, &kgo.Record{Key: []byte("kk")})
		d.Do(".kafka.sub[h;T;" + c.target + "]")
		d.Eventually(c.settled)
	})
}

func TestMaxPerWakeBoundsEachDelivery(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 20)...)
	d.Do("sizes:0#0", ".kafka.sub[h;T;({[msgs] `sizes set sizes,count msgs};"+opt("max_per_wake", "3")+")]")
	d.Eventually("20=sum sizes")
	d.Match("3", "max sizes")
}

func TestSkipMovesTheHeldMessageToTheRejects(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":0}`, poison, `{"n":2}`)
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitHold()
	d.Do(".kafka.skip[h;T]")
	d.awaitCommit(3)
	d.Match("(0 2;1#1)", "(trade`n;exec offset from reject_errors)")
	d.Match("([] topic:T; partition:1#0i; offset:3)", "select topic,partition,offset from .kafka.checkpoint h")
}

func TestPatternDeliversAndListsItsTarget(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 2)...)
	d.Do(".kafka.sub[h;`$\"^\",string[T],\"$\";`trade]")
	d.awaitRows("trade", 2)
	d.Match("1#`trade", "exec target from .kafka.subs h")
}
