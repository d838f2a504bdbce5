package q_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestRoutesTakeAnyTargetWithItsOwnTypes(t *testing.T) {
	d := open(t, 1)
	d.put(`[{"ev":"T","n":1},{"ev":"Q","n":2},{"ev":"F","n":3},{"ev":"status"}]`, `{"ev":"R","n":4}`, `{"ev":"other","n":5}`)
	d.Do("routes:`T`Q`F`R`status`!(`trade;(`quote;"+opt("types", `(1#`+"`n"+`)!1#"f"`)+");{[rows;rejects;misc] `got set rows};{[msgs] `raw set msgs};`;`rest)",
		".kafka.sub[h;T;(routes;"+opt("route", "`ev")+")]")
	d.awaitCommit(3)
	d.Match("(1#1;1#2f;1#3;1#1;1#5)", "(trade`n;quote`n;got`n;raw`offset;rest`n)")
	d.Match("3 1", "first each .kafka.subs[h]`messages`passed")
}

func TestRouteMayBeAPathAHeaderOrANumber(t *testing.T) {
	type routing struct {
		record     *kgo.Record
		key, route string
	}
	each(t, 1, map[string]routing{
		"path":   {message(`{"m":{"kind":"a"},"n":1}`), "`a", "`m`kind"},
		"number": {message(`{"kind":7,"n":1}`), "7", "`kind"},
		"header": {&kgo.Record{Value: []byte(`{"n":1}`), Headers: []kgo.RecordHeader{{Key: "kind", Value: []byte("a")}}}, "`a", "`kind"},
	}, func(d *desk, c routing) {
		d.putRecords(c.record)
		d.Do(".kafka.sub[h;T;((enlist " + c.key + ")!enlist`trade;" + opt("route", c.route) + ")]")
		d.awaitRows("trade", 1)
		d.Match("1#1", "trade`n")
	})
}

func TestNoRouteIsWrittenUntilAllHaveDecoded(t *testing.T) {
	each(t, 1, map[string]string{"no entry": `{"ev":"X","n":2}`, "bad value": `{"ev":"Q","n":"x"}`}, func(d *desk, second string) {
		d.put(`[{"ev":"T","n":1},` + second + `]`)
		d.Do("trade:quote:([] ev:`$(); n:`long$())", ".kafka.sub[h;T;(`T`Q!`trade`quote;"+opt("route", "`ev")+")]")
		d.awaitHold()
		d.Match("(0;0;1#`decode)", "(count trade;count quote;errs`code)")
	})
}

func TestHeldRoutedBatchRetriesOnlyTheTargetsThatLackIt(t *testing.T) {
	each(t, 1, map[string]string{"resume": ".kafka.resume[h;T]", "sub again": "subscribe[]"}, func(d *desk, retry string) {
		d.put(`{"ev":"T","n":1}`, `{"ev":"Q","n":2}`, `{"ev":"L","n":3}`)
		d.Do("broken:1b", "routes:`T`Q`L!(`trade;{[rows;rejects;misc] if[broken;'down];`quote upsert rows};`late)",
			"subscribe:{[] .kafka.sub[h;T;(routes;"+opt("route", "`ev")+")]}", "subscribe[]")
		d.awaitHold()
		d.Match("(1#1;0b)", "(trade`n;`late in key`.)")
		d.Signals(".kafka.checkpoint h", "some routes")
		require.Empty(d.t, d.committed())

		d.put(`{"ev":"T","n":4}`)
		d.Do("broken:0b", retry)
		d.awaitCommit(4)
		d.Match("(1 4;1#2;1#3;1#4)", "(trade`n;quote`n;late`n;.kafka.checkpoint[h]`offset)")
	})
}

func TestRoutingIsCheckedAtTheCall(t *testing.T) {
	d := open(t, 1)
	d.Signals(".kafka.sub[h;T;`T`Q!`trade`quote]", "kafka", "route")
	d.Signals(".kafka.sub[h;T;(`trade;"+opt("route", "`ev")+")]", "kafka", "route")
	d.Signals(".kafka.sub[h;T;(`T`Q!(`trade;(`quote;"+opt("commit", "`manual")+"));"+opt("route", "`ev")+")]", "route Q", "commit")
	d.Signals(".kafka.sub[h;`$\"^(\";`trade]", "kafka", "pattern")
}
