package q_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

var callsOnAHandle = []string{
	".kafka.pub[h;T;`;\"ab\"]", ".kafka.append[h;T;([] n:1 2)]", ".kafka.flush[h;10]", ".kafka.sub[h;T;`trade]",
	".kafka.unsub[h;T]", ".kafka.subs h", ".kafka.poll[h;0]", ".kafka.read[h;T]", ".kafka.schema[h;T]", ".kafka.offsets h",
	".kafka.metadata h", ".kafka.assign[h;::]", ".kafka.commit[h;([] topic:T; partition:0 0i; offset:0)]",
	".kafka.select[h;T;();0b;()]", ".kafka.chunks[h;T;count]", ".kafka.hclose h",
}

func TestClosedHandleSignalsConn(t *testing.T) {
	each(t, 1, map[string]string{
		"by .kafka.hclose":  ".kafka.hclose h",
		"by hclose":         "hclose h",
		"its number reused": "hclose h;files:hopen each 20#`:/dev/null",
	}, func(d *desk, closing string) {
		d.Do(".kafka.sub[h;T;`trade]", closing)
		for _, call := range callsOnAHandle {
			_, err := d.Eval(call)
			require.EqualError(d.t, err, "conn", call)
		}
		d.Match("0 0", "count each(.kafka.conns[];.kafka.subs[])")
	})
}

func TestNewAliasOnAnOldNumberHasNoSubscriptions(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.sub[h;T;`trade]", "hclose h")
	d.reopen()
	d.Match("0", "count .kafka.subs h")
}

func TestBadCallsSignalAndNameTheFault(t *testing.T) {
	d := open(t, 1)
	for call, parts := range map[string][]string{
		".kafka.hopen`:pq:kafka:c2":                                           {"type"},
		".kafka.hopen(`c2;cfg)":                                               {"type", "alias"},
		".kafka.hopen(`:pq:kafka:c2;1)":                                       {"type", "cfg"},
		".kafka.hopen(`:pq:kafka:c1;cfg,enlist[`no.such]!1#`a)":               {"kafka", "no.such"},
		".kafka.hopen(`:pq:kafka:c2;cfg,enlist[`linger.ms]!1#`soon)":          {"kafka", "linger.ms"},
		".kafka.hopen(`:pq:kafka:c2;cfg,enlist[`enable.auto.commit]!1#`true)": {"kafka", "commit"},
		".kafka.sub[.kafka.hopen(`:pq:kafka:c3;1#cfg);T;`trade]":              {"kafka", "group.id"},
		".kafka.pub[`h;T;`;\"ab\"]":                                           {"type", "handle"},
		".kafka.pub[h;1;`;\"ab\"]":                                            {"type", "topic"},
		".kafka.pub[h;T;1.5;\"ab\"]":                                          {"type", "key"},
		".kafka.pub[h;T;`;1 2]":                                               {"type", "data"},
		".kafka.pub[h;T;`;{x}]":                                               {"type"},
		".kafka.pub[h;T;`;()]":                                                {"kafka", "nothing to publish"},
		".kafka.pub[h;T;`a`b`c;(\"ab\";\"cd\")]":                              {"key"},
		".kafka.pub[h;T;`;(\"ab\";1)]":                                        {"type"},
		".kafka.append[h;T;1 2]":                                              {"type", "table"},
		".kafka.flush[h;`a]":                                                  {"type", "ms"},
		".kafka.poll[h;-1]":                                                   {"kafka", "ms"},
		".kafka.sub[h;1;`trade]":                                              {"type", "topic"},
		".kafka.sub[h;T;1]":                                                   {"type", "target"},
		".kafka.sub[h;T;::]":                                                  {"type", "target"},
		".kafka.sub[h;T;`]":                                                   {"type", "name"},
		".kafka.sub[h;T;`cfg]":                                                {"type", "not a table"},
		".kafka.sub[h;T;`:trade]":                                             {"type", "file"},
		".kafka.sub[h;T;{[a;b;c;d]}]":                                         {"type", "not 4"},
		".kafka.sub[h;T;(`trade;1)]":                                          {"option"},
		".kafka.sub[h;T;(`$())!()]":                                           {"target"},
		".kafka.sub[h;T;([] a:1 2)]":                                          {"type", "target"},
		".kafka.sub[h;T;([a:1 2] b:3 4)]":                                     {"type", "target"},
		".kafka.commit[h;1]":                                                  {"type"},
		".kafka.commit[h;([] n:1 2)]":                                         {"type", "offset"},
		".kafka.assign[h;1]":                                                  {"type"},
		".kafka.read[h;1]":                                                    {"type", "topic"},
		".kafka.chunks[h;T;1]":                                                {"type", "function"},
		".kafka.chunks[h;T;::]":                                               {"type", "function"},
		".kafka.subs`a`b!1 2":                                                 {"type"},
		".kafka.offsets`a`b!1 2":                                              {"type"},
		".kafka.hclose`h":                                                     {"type", "handle"},
		"h\"1+1\"":                                                            {"type", "evaluates nothing"},
		"h(T;`)":                                                              {"type", "evaluates nothing"},
	} {
		_, err := d.Eval(call)
		for _, part := range parts {
			assert.ErrorContains(t, err, part, call)
		}
	}
	d.Do(".kafka.flush[h;5000]")
	require.Empty(t, d.broker.Values(d.topic))
	d.Match("0", "count .kafka.subs[]")
}

func TestUnreachableBrokerSignalsWithinTimeout(t *testing.T) {
	calls := map[string]string{
		"sync publish": "h(T;`;\"ab\")",
		"read":         ".kafka.read[h;T]",
		"metadata":     ".kafka.metadata h",
		"commit":       ".kafka.commit[h;([] topic:T; partition:0 0i; offset:0)]",
		"flush":        "{.kafka.pub[h;T;`;\"ab\"];.kafka.flush[h;400]}[]",
		"close":        "{.kafka.pub[h;T;`;\"ab\"];.kafka.hclose h}[]",
	}
	each(t, 1, calls, func(d *desk, call string) {
		d.Do("h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(broker.Unreachable(d.t), d.group)+")", ".kafka.TIMEOUT:400")
		start := time.Now()
		d.Signals(call, "kafka")
		require.Less(d.t, time.Since(start), 4*time.Second, "the default of 5 s must not apply")
		d.Match("2", "1+1")
	})
}

func TestClientsAreMadeAtFirstUse(t *testing.T) {
	d := open(t, 1)
	const clients = "value first select consumer,producer from 0!.kafka.conns[]"
	d.Match("00b", clients)
	d.Do("h(T;`;\"{}\")")
	d.Match("01b", clients)
	d.Do(".kafka.sub[h;T;{[msgs]}]")
	d.Match("11b", clients)
}

func TestAliasesAreIndependent(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 2)...)
	d.Do("g:.kafka.hopen(`:pq:kafka:c2;"+cfgOf(d.broker.Addr(), d.broker.Group())+")", ".kafka.sub[h;T;`one]", ".kafka.sub[g;T;`two]")
	d.Eventually("2 2~count each(one;two)")
	d.Match("([] h:(h;g); topic:T; target:`one`two)", "`h`topic`target#.kafka.subs[]")
	d.Match("`h`topic`target`decode`messages`rejected`tombstones`lastoffset`paused", "9#cols .kafka.subs[]")
	d.Do(".kafka.hclose h")
	d.put(numbered(2, 3)...)
	d.awaitRows("two", 3)
	d.Match("(2;1#`c2)", "(count one;exec alias from .kafka.conns[])")
}

func TestReloadKeepsSettingsCallbacksAndSubscriptions(t *testing.T) {
	d := open(t, 1)
	const settings = "(.kafka.TIMEOUT;.kafka.SAMPLE;.kafka.errcb;.kafka.statcb)"
	d.Do(".kafka.TIMEOUT:7000;.kafka.SAMPLE:7;.kafka.statcb:{[h;json] 1}", "before:"+settings, ".kafka.sub[h;T;`trade]", `system"l build/kafka.q"`)
	d.Match("before", settings)
	d.put(numbered(0, 2)...)
	d.awaitRows("trade", 2)
}

func TestStatcbGetsJSON(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.statcb:{[h;json] `stats set(h;.j.k json)}", "cfg[`statistics.interval.ms]:`50")
	d.reopen()
	d.Do(".kafka.sub[h;T;`trade]")
	d.Eventually(`(h;"consumer")~(stats 0;stats[1]` + "`type)")
}

func TestChildOfSystemDoesNotKeepTheAliasOpen(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 1)...)
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 1)
	// The child lives as long as q does.
	d.Do(`system"tail --pid=",string[.z.i]," -f /dev/null </dev/null >/dev/null 2>&1 &"`, "hclose h")
	require.Eventually(t, func() bool { return d.broker.Members(d.group) == 0 }, qsession.Patience/2, 10*time.Millisecond)
}

func TestVersionIsLibrdkafkas(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `^\d+\.\d+\.\d+`, qsession.Start(t).MustEval(".kafka.version[]"))
}

func TestMissingLibraryNamesTheVariable(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "libqkafka.so")
	q := qsession.Start(t, "QKAFKA_LIB="+path)
	q.Signals(".kafka.version[]", "kafka", "not found", "QKAFKA_LIB")
	require.NoError(t, os.WriteFile(path, []byte("no library"), 0o600))
	q.Signals(".kafka.version[]", "kafka", "cannot be loaded", "QKAFKA_LIB")
	q.Do("`QKAFKA_LIB setenv\"build/libqkafka.so\"")
	q.Match("10h", "type .kafka.version[]")
}

func TestDemoRunsToItsEnd(t *testing.T) {
	if os.Getenv("QKAFKA_TEST_BROKERS") != "" {
		t.Skip("the demo has names of its own for its topic and group")
	}
	t.Parallel()
	b := broker.Start(t)
	b.CreateTopic("trades", 1)
	outcome := qsession.RunFile(t, "examples/demo.q", b.Addr())
	require.Zero(t, outcome.Status, outcome.Stderr)
	require.Contains(t, outcome.Stdout, "errcb decode: trades partition 0 offset 3: column px")
	require.Contains(t, outcome.Stdout, "179.75")
	require.Equal(t, map[int32]int64{0: 5}, b.Committed("demo", "trades"))
}
