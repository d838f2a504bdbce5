package q_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func counting(n int) (texts []string) {
	for i := range n {
		texts = append(texts, strconv.Itoa(i))
	}
	return texts
}

func TestKeysAndValuesArriveAsGiven(t *testing.T) {
	d := open(t, 1)
	var want [][2][]byte
	text := func(s string) []byte { return []byte(s) }
	for _, c := range []struct {
		arguments string
		messages  [][2][]byte
	}{
		{`"AAPL";"ab"`, [][2][]byte{{text("AAPL"), text("ab")}}},
		{"`AAPL;0x0001", [][2][]byte{{text("AAPL"), {0, 1}}}},
		{`0x0102;"a"`, [][2][]byte{{{1, 2}, text("a")}}},
		{"`;\"ab\"", [][2][]byte{{nil, text("ab")}}},
		{"`::;\"ab\"", [][2][]byte{{nil, text("ab")}}},
		{"::;::", [][2][]byte{{nil, nil}}},
		{`"";""`, [][2][]byte{{{}, {}}}},
		{`"key";("ab";::)`, [][2][]byte{{text("key"), text("ab")}, {text("key"), nil}}},
		{"`a`b;(\"ab\";0x00ff)", [][2][]byte{{text("a"), text("ab")}, {text("b"), {0, 255}}}},
	} {
		d.Do(".kafka.pub[h;T;"+c.arguments+"]", "neg[h](T;"+c.arguments+")", "h(T;"+c.arguments+")")
		for range 3 {
			want = append(want, c.messages...)
		}
	}
	var got [][2][]byte
	for _, record := range d.broker.Records(d.topic) {
		got = append(got, [2][]byte{record.Key, record.Value})
	}
	require.Equal(t, want, got)
}

func TestAsyncAndQueuedPublishesKeepOneOrder(t *testing.T) {
	d := open(t, 1)
	d.Do("{$[x mod 3;neg[h](T;`;string x);.kafka.pub[h;T;`;string x]]}each til 3000", ".kafka.flush[h;30000]")
	require.Equal(t, counting(3000), d.broker.Values(d.topic))
}

func TestAsyncFloodIsDelivered(t *testing.T) {
	each(t, 1, map[string]string{
		"by flush":           ".kafka.flush[h;30000];exit 0",
		"by .kafka.hclose":   ".kafka.hclose h;exit 0",
		"by hclose":          "neg[h][];hclose h;exit 0",
		"by exit":            "exit 0",
		"by exit, rehandled": ".z.exit:{};neg[h][];exit 0",
	}, func(d *desk, ending string) {
		d.Type("{neg[h](T;1000#\"k\";string x)}each til 20000;" + ending)
		require.Zero(d.t, d.Wait())
		require.Equal(d.t, counting(20000), d.broker.Values(d.topic))
	})
}

func TestRefusedAsyncPublishReachesErrcb(t *testing.T) {
	d := open(t, 1)
	d.Do("neg[h](T;`;1.5)")
	d.awaitRows("errs", 1)
	d.Match("(h;`delivery;`;0Ni;0N)", "first[errs]`h`code`topic`partition`offset")
}

func TestRefusedDeliveryIsSignalled(t *testing.T) {
	d := open(t, 1)
	defer d.broker.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)()
	d.Signals("h(T;`;\"ab\")", "kafka", d.topic)
	d.Do(".kafka.pub[h;T;`;\"cd\"]")
	d.Signals(".kafka.flush[h;10000]", "kafka")
	d.Match("0x6364", "last .kafka.undelivered[h]`data")
}

func TestFlushTimesOutWhileMessagesAreQueued(t *testing.T) {
	d := open(t, 1)
	d.broker.Stop()
	d.Do(".kafka.pub[h;T;`;\"ab\"]")
	d.Signals(".kafka.flush[h;50]", "kafka Local: Timed out")
}

func TestAppendPublishesRowsAsJSON(t *testing.T) {
	d := open(t, 1)
	d.Do(".kafka.append[h;T;([s:`a`b] px:1.5 2)]", ".kafka.append[h;T;`s`px!(`c;0n)]", ".kafka.append[h;T;([] s:`$())]", ".kafka.flush[h;10000]")
	require.Equal(t, []string{`{"s":"a","px":1.5}`, `{"s":"b","px":2.0}`, `{"s":"c","px":null}`}, d.broker.Values(d.topic))
}

func TestWakeDuringASyncCallRunsNoTargetAndIsNotLost(t *testing.T) {
	d := open(t, 1)
	d.Do("inCall:0b;nested:0;seen:0", ".kafka.sub[h;T;{[msgs] `nested set nested+inCall;`seen set seen+count msgs}]", "h(T;`;\"first\")")
	d.Eventually("seen=1")
	d.Do("inCall:1b;do[100;h(T;`;\"ab\")];inCall:0b")
	d.Eventually("seen=101")
	d.Match("0 0", "(nested;count errs)")
}
