package q_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

var newYear = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// putTimed appends {"n":i} for each of hours, dealt over the partitions, at that hour after newYear.
func (d *desk) putTimed(partitions int, hours ...int) {
	var records []*kgo.Record
	for i, hour := range hours {
		records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: fmt.Appendf(nil, `{"n":%d}`, i), Timestamp: newYear.Add(time.Duration(hour) * time.Hour)})
	}
	d.putRecords(records...)
}

func TestReadOptionsBoundTheRows(t *testing.T) {
	d := open(t, 2)
	d.putTimed(2, 0, 1, 5, 3, 2, 5, 6, 7)
	for options, want := range map[string]string{
		"::":                                    "0 2 4 6 1 3 5 7",
		opt("partition", "1i"):                  "1 3 5 7",
		opt("partition", "0 1"):                 "0 2 4 6 1 3 5 7",
		"`partition`offset!(0;1 2)":             "2 4",
		"`partition`offset!(0;100 200)":         "()",
		opt("offset", "0N 0"):                   "0 1",
		opt("offset", "3 0N"):                   "6 7",
		"`offset`decode!(0 1!(0 0;2 0N);`json)": "0 5 7",
		opt("msgtime", "2024.01.01D04:00:00"):   "2 6 5 7",
		opt("until", "2024.01.01D02:00:00"):     "0 4 1",
		opt("limit", "3"):                       "0 2 4",
		opt("tail", "1"):                        "6 7",
	} {
		got := d.MustEval("{$[count x;x`n;()]}.kafka.read[h;(T;" + options + ")]")
		assert.Equal(t, want, got, options)
	}
	d.Match("`topic`partition`offset`msgtime`msgkey`n", "cols .kafka.read[h;T]")
	require.Empty(t, d.committed())
}

func TestReadIsStrictUnlessRelaxed(t *testing.T) {
	d := open(t, 1)
	d.putRecords(message(`{"n":1}`), message(poison), &kgo.Record{})
	d.Signals(".kafka.read[h;T]", "kafka", d.topic+" partition 0 offset 1")
	d.Match("1 0N", ".kafka.read[h;(T;"+opt("ignore_errors", "1b")+")]`n")
	d.Match("1#1", ".kafka.read[h;(T;`store_rejects`tombstones!(1b;`skip))]`n")
	d.Match("1#1", "exec offset from reject_errors")
}

func TestReadInheritsTheSubscriptionsDecoding(t *testing.T) {
	d := open(t, 1)
	d.put(`{"d":{"n":1}}`)
	d.Do("trade:([] n:`real$())", ".kafka.sub[h;T;(`trade;"+opt("path", "`d")+")]")
	d.Match("1#1e", ".kafka.read[h;T]`n")
	d.Match("1#1h", ".kafka.read[h;(T;"+opt("types", "(1#`n)!1#\"h\"")+")]`n")
}

func TestReadsEnd(t *testing.T) {
	d := open(t, 1)
	d.Match("0 0", "(count .kafka.read[h;T];.kafka.chunks[h;T;{'never}])")
	d.broker.Transact(false, &kgo.Record{Topic: d.topic, Value: []byte(`{"n":0}`)})
	d.broker.Transact(true, &kgo.Record{Topic: d.topic, Value: []byte(`{"n":1}`)})
	d.Eventually("(1#1)~.kafka.read[h;T]`n")
	missing := d.broker.TopicName()
	d.Signals(fmt.Sprintf(".kafka.read[h;`$%q]", missing), "kafka", missing)
	require.False(t, d.broker.Exists(missing))
}

func TestChunksGiveTheRowsOfARead(t *testing.T) {
	d := open(t, 2)
	d.Do(".kafka.append[h;T;([] n:til 100000)]", "pieces:()")
	d.Match("100000", ".kafka.chunks[h;T;{`pieces set pieces,enlist x}]")
	d.Match("11b", "(1<count pieces;.kafka.read[h;T]~raze pieces)")
	d.Signals(".kafka.chunks[h;T;{'boom}]", "boom")
	d.Match("100000", ".kafka.chunks[h;T;{.kafka.read[h;(T;"+opt("limit", "1")+")]}]")
}

func TestReadJoinsChunksOfUnlikeObjects(t *testing.T) {
	d := open(t, 2)
	d.put(`{"d":{"a":1},"k":null}`)
	d.broker.Produce(d.topic, 1, `{"d":{"b":2},"k":1.5}`)
	d.Match("(((1#`a)!1#1;(1#`b)!1#2);0n 1.5)", ".kafka.read[h;T]`d`k")
}

func TestALargeReadKeepsEveryKindOfColumn(t *testing.T) {
	const count = 30_000
	d := open(t, 2)
	for partition, key := range []string{"a", "b"} {
		values := []string{poison}
		for n := range count {
			values = append(values, fmt.Sprintf(`{"n":%d,"s":"x%d","d":{%q:1},"l":[%[1]d,1]}`, n, partition, key))
		}
		d.broker.Produce(d.topic, int32(partition), values...)
	}
	d.Do("t:.kafka.read[h;(T;"+opt("store_rejects", "1b")+")]", fmt.Sprint("N:", count))
	d.Match("`topic`partition`offset`msgtime`msgkey`n`s`d`l", "cols t")
	d.Match("1111b", `(t[`+"`n"+`]~(2*N)#til N;t[`+"`s"+`]~raze N#'enlist each("x0";"x1");t[`+"`l"+`]~t[`+"`n"+`],\:1;all T=t`+"`topic)")
	d.Match("((1#`a)!1#1;(1#`b)!1#1)", "{t[`d]x} each 0,N")
	d.Match("0 1i", "exec partition from reject_errors")
}

func TestSchemaSamplesTheTail(t *testing.T) {
	d := open(t, 1)
	d.put(`{"old":1}`, `{"px":1.5}`)
	d.Match("(`old`px;\"jf\")", "-2#'(0!.kafka.schema[h;T])`c`t")
	d.Do(".kafka.SAMPLE:1")
	d.Match("`topic`partition`offset`msgtime`msgkey`px", "exec c from .kafka.schema[h;T]")
	d.Do(".kafka.SAMPLE:0")
	d.Signals(".kafka.schema[h;T]", "kafka", ".kafka.SAMPLE")
}

func TestCoordinateIsAnAppendOnlyTable(t *testing.T) {
	d := open(t, 1)
	d.needsCoordinates()
	d.Match("0", d.onTopic("count select from TOPIC"))
	d.Do(d.onTopic("TOPIC upsert ([] sym:`AAPL`MSFT; px:1.5 2.5)"))
	for got, want := range map[string]string{
		"select from TOPIC where partition=0, offset within 0 100": ".kafka.read[h;T]",
		"count select from TOPIC":                                  "2",
		"exec px from TOPIC where offset=1":                        "1#2.5",
		"count get TOPIC":                                          "0N",
		"meta TOPIC":                                               ".kafka.schema[h;T]",
		"key get TOPIC":                                            "cols .kafka.read[h;T]",
	} {
		d.Match(want, d.onTopic(got))
	}
	d.Signals(d.onTopic("TOPIC set ([] px:1 2f)"), "append-only")
	require.Contains(t, d.MustEval(".pq.conns[]"), "c1")
	d.Do(".kafka.hclose h")
	require.NotContains(t, d.MustEval(".pq.conns[]"), "c1")
	d.Signals(d.onTopic("select from TOPIC"))
}

func TestCoordinateFollowsItsAliasThroughHclose(t *testing.T) {
	d := open(t, 1)
	d.needsCoordinates()
	d.put(`{"n":1}`)
	d.Do("hclose h")
	d.Signals(d.onTopic("select from TOPIC"), "conn")
	d.reopen()
	d.reopen()
	d.Match("1#1", d.onTopic("exec n from TOPIC"))
}

func TestReadEndsOnACompactedTopic(t *testing.T) {
	d := open(t, 1)
	d.topic = d.broker.Topic(1, "cleanup.policy=compact")
	for i, value := range numbered(0, 5) {
		d.putRecords(&kgo.Record{Key: []byte{byte(i % 2)}, Value: []byte(value)})
	}
	d.broker.Compact(d.topic)
	var left []string
	for _, record := range d.broker.Records(d.topic) {
		left = append(left, fmt.Sprint(record.Offset))
	}
	require.Less(t, len(left), 5)
	d.Match(strings.Join(left, " "), ".kafka.read[h;`"+d.topic+"]`n")
}

func TestChunksEndOnATopicThatIsStillWritten(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 3)...)
	d.Match("3", ".kafka.chunks[h;T;{[rows] .kafka.append[h;T;select n from rows];.kafka.flush[h;10000]}]")
}

func TestResultOverTwoGigabytesArrivesWhole(t *testing.T) {
	if os.Getenv("QKAFKA_TEST_LARGE") == "" {
		t.Skip("needs about 8 GB of memory: set QKAFKA_TEST_LARGE")
	}
	const count, size = 2400, 900_000
	d := open(t, 2)
	for i := range count / 100 {
		value := bytes.Repeat([]byte{byte(i)}, size)
		records := make([]*kgo.Record, 100)
		for r := range records {
			records[r] = &kgo.Record{Partition: int32(i % 2), Value: value}
		}
		d.putRecords(records...)
	}
	d.Do("big:.kafka.read[h;(T;" + opt("decode", "`bytes") + ")]")
	d.Match(fmt.Sprint(count*size), "sum count each big`data")
	d.Match("raze 100#'\"x\"$(2*til 12),1+2*til 12", "last each big`data")
}
