package q_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

func TestStartSaysWhereAPartitionBegins(t *testing.T) {
	each(t, 2, map[string][2]string{
		"stored":     {"`stored", "1 2 3 4"},
		"beginning":  {"`beginning", "0 1 2 3 4"},
		"end":        {"`end", "1 2 3 4"}, // a position is stored
		"time":       {"2024.01.01D02:00:00", "2 3 4"},
		"checkpoint": {"([] topic:1#T; partition:1#0i; offset:1#2)", "1 3 4"},
	}, func(d *desk, c [2]string) {
		d.putTimed(2, 0, 1, 2, 3)
		d.Do(".kafka.commit[h;([] topic:1#T; partition:1#0i; offset:1#0)]", "trade:([] n:`long$())",
			".kafka.sub[h;T;(`trade;`start`caughtup!("+c[0]+";{[topic] `live set topic}))]")
		d.Eventually("live~T")
		d.put(`{"n":4}`)
		d.Eventually("4 in trade`n")
		d.Match(c[1], "asc trade`n")
	})
}

func TestReplayGoesLiveWithNoGapAndNoRepeat(t *testing.T) {
	const before, during = 50_000, 500
	d := open(t, 1)
	d.put(numbered(0, before)...)
	d.Do("g:.kafka.hopen(`:pq:kafka:rdb;(1#`metadata.broker.list)#cfg)", "lives:()",
		".kafka.sub[g;T;(`trade;`group`max_per_wake`caughtup!(0b;100;{`lives set lives,count trade}))]")
	for _, value := range numbered(before, before+during) {
		d.put(value)
	}
	d.awaitRows("trade", before+during)
	d.Match(fmt.Sprint("til ", before+during), "trade`n")
	d.Eventually(fmt.Sprintf("(1=count lives)and all lives>=%d", before))
	require.Empty(t, d.committed())
}

func TestReachedComesOnceTheTimeHasPassedOnAnIdleTopic(t *testing.T) {
	d := open(t, 2)
	d.put(`{"n":0}`)
	d.Do("boundary:.z.p+0D00:00:01", "calls:()",
		".kafka.sub[h;T;(`trade;`until`grace`reached!(boundary;200;{`calls set calls,enlist(.z.p;count trade;count .kafka.checkpoint h)}))]")
	d.Eventually("0<count calls")
	d.Match("(1b;1;2)", "(calls[0;0]>boundary+0D00:00:00.2),1_calls 0")
	d.put(`{"n":1}`)
	d.Eventually("1=exec sum lag from .kafka.offsets h")
	d.Match("1 1", "count each(calls;trade)")
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 2)
}

func TestMessageStampedFarAheadIsDeliveredAndStopsNothing(t *testing.T) {
	d := open(t, 1)
	d.putRecords(message(`{"n":0}`), &kgo.Record{Value: []byte(`{"n":1}`), Timestamp: time.Now().Add(50 * time.Minute)}, message(`{"n":2}`))
	d.Do("calls:0", ".kafka.sub[h;T;(`trade;`until`reached!(.z.p+0D00:30;{`calls set calls+1}))]")
	d.awaitCommit(3)
	d.Eventually("0<count errs")
	d.Match("(0 1 2;0;1#`clock;1#1)", "(trade`n;calls;errs`code;errs`offset)")
}

func TestCheckpointStartsASubscriptionWithOrWithoutItsTopicIDs(t *testing.T) {
	each(t, 1, map[string]string{
		"with":    "saved",
		"without": "([] topic:1#T; partition:1#0i; offset:1#2)",
	}, func(d *desk, start string) {
		d.put(numbered(0, 2)...)
		d.Do(".kafka.sub[h;T;(`before;" + opt("group", "0b") + ")]")
		d.awaitRows("before", 2)
		d.Do("saved:-9!-8!.kafka.checkpoint h")
		d.Match("`topic`partition`offset`topicid!11 6 7 11h", "type each flip saved")
		d.put(numbered(2, 4)...)
		d.reopen()
		d.Do(".kafka.sub[h;T;(`trade;`group`start!(0b;" + start + "))]")
		d.awaitRows("trade", 2)
		d.Match("(2 3;0)", "(trade`n;count errs)")
	})
}

func TestKeyedTableUnderTombstonesDeleteIsWholeAfterARestart(t *testing.T) {
	d := open(t, 1)
	keyed := func(id int, value []byte) *kgo.Record {
		return &kgo.Record{Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: value}
	}
	start := func() {
		d.Do("book:([id:`long$()] n:`long$())", ".kafka.sub[h;T;(`book;`keydecode`tombstones!`json`delete)]")
	}
	d.putRecords(keyed(1, []byte(`{"n":1}`)), keyed(2, []byte(`{"n":2}`)), keyed(3, []byte(`{"n":3}`)))
	start()
	d.awaitRows("book", 3)
	d.reopen()
	d.putRecords(keyed(2, nil), keyed(4, []byte(`{"n":4}`)))
	start()
	d.Eventually("4 in exec id from book")
	d.Match("([id:1 3 4] n:1 3 4)", "book")
}

func TestCheckpointListsEveryPartitionAsSoonAsTheSubReturns(t *testing.T) {
	d := open(t, 3)
	d.put(numbered(0, 5)...)
	d.Match("5 0 0", "{.kafka.sub[h;T;(`trade;`group`start!(0b;`end))];.kafka.checkpoint[h]`offset}[]")
	d.Do(".kafka.sub[h;T;({[msgs] .kafka.checkpoint h};" + opt("group", "0b") + ")]")
	d.put(`{"n":5}`)
	d.awaitHold()
	require.Contains(t, d.MustEval("first .kafka.subs[h]`reason"), "inside a target")
}

func TestDeadLetterKeepsTheMessageAndSaysWhereItCameFrom(t *testing.T) {
	d := open(t, 1)
	dead := d.newTopic("D", 1)
	d.putRecords(message(`{"n":0}`), &kgo.Record{Key: []byte("k"), Value: []byte(poison), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}}})
	d.Do(".kafka.sub[h;T;(`trade;" + opt("dead_letter", "D") + ")]")
	d.awaitCommit(2)
	letters := d.broker.Records(dead)
	require.Len(t, letters, 1)
	headers := map[string]string{}
	for _, header := range letters[0].Headers {
		headers[header.Key] = string(header.Value)
	}
	require.Equal(t, [2]string{"k", poison}, [2]string{string(letters[0].Key), string(letters[0].Value)})
	require.Subset(t, headers, map[string]string{"a": "b", "qkafka.topic": d.topic, "qkafka.partition": "0", "qkafka.offset": "1"})
	require.Contains(t, headers["qkafka.error"], "offset 1")
}

func TestGapIsToldAndDeliveryGoesOn(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":0}`, poison, `{"n":2}`, `{"n":3}`)
	d.Do(".kafka.sub[h;T;(`trade;" + opt("max_per_wake", "1") + ")]")
	d.awaitHold()
	d.broker.DeleteBefore(d.topic, 0, 3)
	d.Do(".kafka.resume[h;T]")
	d.awaitRows("trade", 2)
	d.Match("(0 3;`decode`gap)", "(trade`n;errs`code)")
	require.Contains(t, d.MustEval("last errs`error"), "offsets 1 to 2")
}

func TestCheckpointingProcessKilledTwentyTimesHasEachMessageOnce(t *testing.T) {
	t.Parallel()
	const kills, share = 20, 20_000
	b := broker.Start(t)
	topic, state := b.Topic(4), t.TempDir()+"/state"
	random := rand.New(rand.NewPCG(1, 2))
	start := func() *qsession.Session {
		q := qsession.Start(t)
		q.Do(fmt.Sprintf("state:%q", state), "h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(b.Addr(), "")+")",
			"saved:$[()~key hsym`$state;(([] n:`long$());`beginning);-9!read1 hsym`$state]", "trade:saved 0",
			"snapshot:{(hsym`$state,\".new\")1:-8!(trade;.kafka.checkpoint h);system\"mv \",state,\".new \",state;}",
			".kafka.sub[h;`"+topic+";(`trade;`group`start`max_per_wake!(0b;saved 1;500))]")
		return q
	}
	for kill := range kills {
		b.Produce(topic, int32(kill%4), numbered(kill*share, (kill+1)*share)...)
		q := start()
		q.Type(`i:0;while[1b;.kafka.poll[h;5];if[0=(i+:1)mod 3;snapshot[];if[count[trade]>count saved 0;-2"saved"]]]`)
		q.AwaitStderr("saved")
		<-time.After(time.Duration(random.IntN(100)) * time.Millisecond) // the random moment
		q.Signal(os.Kill)
		q.Wait()
		require.Empty(t, strings.TrimSpace(strings.ReplaceAll(q.Stderr(), "saved", "")))
	}
	q := start()
	q.Eventually("0<count saved 0")
	q.Eventually("(4=count o)and 0=sum(o:.kafka.offsets h)`lag")
	q.Match(fmt.Sprint("til ", kills*share), "asc trade`n")
}
