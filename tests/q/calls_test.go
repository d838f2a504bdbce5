package q_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// smallCalls are timed in this order on each new alias, and each so many times.
var smallCalls = []struct {
	name, expression string
	times            int
}{
	{"open", "`h set .kafka.hopen(`:pq:kafka:c1;cfg,(1#`group.id)!1#`$string[G],string n)", 1},
	{"first-sync-publish", `h(U;::;"{}")`, 1},
	{"sync-publish", `h(U;::;"{}")`, 200},
	{"pub", `.kafka.pub[h;U;::;"{}"]`, 2000},
	{"flush", ".kafka.flush[h;60000]", 1},
	{"first-row", ".kafka.sub[h;T;{[rows;rejects;misc]}];while[0=.kafka.poll[h;1000];0]", 1},
	{"commit", ".kafka.commit[h;([] topic:1#T; partition:1#0i; offset:1#0)]", 20},
	{"first-read", ".kafka.read[h;T]", 1},
	{"read", ".kafka.read[h;T]", 10},
	{"metadata", ".kafka.metadata h", 3},
	{"hclose", ".kafka.hclose h", 1},
}

// BenchmarkSmallCalls reports each call's median, in microseconds, over five aliases.
func BenchmarkSmallCalls(b *testing.B) {
	cluster := broker.Start(b)
	for range 500 {
		cluster.Topic(1)
	}
	for _, size := range []struct{ messages, partitions int }{{1, 1}, {1000, 64}} {
		b.Run(fmt.Sprintf("%d messages on %d partitions", size.messages, size.partitions), func(b *testing.B) {
			topic, q := cluster.Topic(size.partitions), qsession.Start(b)
			for p := range size.partitions {
				cluster.Produce(topic, int32(p), numbered(size.messages*p/size.partitions, size.messages*(p+1)/size.partitions)...)
			}
			q.Do("cfg:"+cfgOf(cluster.Addr(), ""), "T:`"+topic, "U:`"+cluster.Topic(size.partitions), "G:`"+cluster.Group(),
				".kafka.TIMEOUT:60000", "took:([] name:`$(); micros:`long$())",
				"clock:{[name;times;f] start:.z.p; do[times;f[]]; `took upsert(name;(\"j\"$.z.p-start)div 1000*times);}")
			for n := range 5 {
				line := fmt.Sprint("n:", n)
				for _, call := range smallCalls {
					line += fmt.Sprintf(";clock[`$%q;%d;{%s}]", call.name, call.times, call.expression)
				}
				q.Do(line)
			}
			for _, call := range smallCalls {
				micros, err := strconv.ParseFloat(q.MustEval(fmt.Sprintf("string(asc exec micros from took where name=`$%q)2", call.name)), 64)
				require.NoError(b, err)
				b.ReportMetric(micros, call.name)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
