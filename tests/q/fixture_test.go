// Package q_test holds kafka.q to its manual, from a real q.
package q_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

const poison = "not json"

// desk is a q with the alias c1 open as h, from cfg. The global T names a topic,
// and errs collects what errcb hears.
type desk struct {
	*qsession.Session
	t            *testing.T
	broker       *broker.Broker
	topic, group string
}

func open(t *testing.T, partitions int) *desk {
	t.Helper()
	t.Parallel()
	d := &desk{Session: qsession.Start(t), t: t, broker: broker.Start(t)}
	d.group = d.broker.Group()
	d.topic = d.newTopic("T", partitions)
	d.Do("cfg:"+cfgOf(d.broker.Addr(), d.group),
		"errs:([] h:`int$(); code:`$(); topic:`$(); partition:`int$(); offset:`long$(); error:())",
		".kafka.errcb:{[h;code;reason] `errs upsert enlist(`h`code!(h;code)),reason;}")
	d.reopen()
	return d
}

func cfgOf(address, group string) string {
	return fmt.Sprintf("`metadata.broker.list`group.id!(`$%q;`$%q)", address, group)
}

func (d *desk) reopen() { d.Do("h:.kafka.hopen(`:pq:kafka:c1;cfg)") }

// newTopic creates a topic, and puts its name in a global.
func (d *desk) newTopic(global string, partitions int) string {
	name := d.broker.Topic(partitions)
	d.Do(global + ":`" + name)
	return name
}

// onTopic puts the topic's coordinate in place of TOPIC.
func (d *desk) onTopic(expression string) string {
	return strings.ReplaceAll(expression, "TOPIC", "`:pq:kafka:c1:"+d.topic+"/")
}

func (d *desk) hasCoordinates() bool { return d.MustEval(".kafka.i.onKdb") == "0b" }

// needsCoordinates skips a test of what only peachq has.
func (d *desk) needsCoordinates() {
	if !d.hasCoordinates() {
		d.t.Skip("kdb+ has no table coordinates")
	}
}

// put appends messages to partition 0.
func (d *desk) put(values ...string) { d.broker.Produce(d.topic, 0, values...) }

// putRecords appends records to the topic.
func (d *desk) putRecords(records ...*kgo.Record) {
	for _, record := range records {
		record.Topic = d.topic
	}
	d.broker.ProduceRecords(records...)
}

// numbered returns the messages {"n":from} up to, but without, {"n":to}.
func numbered(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

func (d *desk) awaitRows(table string, n int) {
	d.t.Helper()
	d.Eventually(fmt.Sprintf("%d<=count %s", n, table))
}

func (d *desk) awaitHold() {
	d.t.Helper()
	d.Eventually("(0<count errs)and any exec paused from .kafka.subs h")
}

// awaitCommit waits until the group has committed offset in partition 0.
func (d *desk) awaitCommit(offset int64) {
	d.t.Helper()
	require.Eventually(d.t, func() bool { return d.committed()[0] == offset }, qsession.Patience/2, 10*time.Millisecond)
}

func (d *desk) committed() map[int32]int64 { return d.broker.Committed(d.group, d.topic) }

// opt writes a dictionary of one option.
func opt(name, value string) string { return "(enlist`" + name + ")!enlist " + value }

// each runs a subtest for each case, with a desk of its own.
func each[Case any](t *testing.T, partitions int, cases map[string]Case, run func(*desk, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { run(open(t, partitions), c) })
	}
}
