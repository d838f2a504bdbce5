// Package kafka tests, through package handle, what only Apache Kafka can show.
package kafka

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
	"github.com/qkafka/qkafka/tests/hosttest"
)

const glance = hosttest.PollInterval

type cfg = hosttest.Cfg

var await = hosttest.Await[*host]

// connect skips the test unless the broker is a real one.
func connect(t *testing.T) *broker.Broker {
	t.Helper()
	if os.Getenv(broker.OutsideBrokers) == "" {
		t.Skip("*** NEEDS APACHE KAFKA: run make test-kafka ***")
	}
	t.Parallel()
	return broker.Start(t)
}

func needJava(t *testing.T) {
	t.Helper()
	if os.Getenv(cluster.Local) == "" {
		t.Skipf("*** STARTS JAVA: run make test-kafka without $%s ***", broker.OutsideBrokers)
	}
}

// message is what the tests compare. Nil is null, and differs from empty.
type message struct {
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

func plain(values ...string) (messages []message) {
	for _, value := range values {
		messages = append(messages, message{Value: []byte(value)})
	}
	return messages
}

func records(topic string, messages []message) (all []*kgo.Record) {
	for _, m := range messages {
		all = append(all, &kgo.Record{Topic: topic, Key: m.Key, Value: m.Value, Headers: m.Headers})
	}
	return all
}

func fromRecords(all []*kgo.Record) (messages []message) {
	for _, r := range all {
		messages = append(messages, message{r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...)})
	}
	return messages
}

func fromRawRows(rows *table.Table) (messages []message) {
	cell := func(column *table.Vector, i int) []byte {
		if column.IsAbsent(i) {
			return nil
		}
		return append([]byte{}, column.Bytes(i)...)
	}
	for i := range rows.Len() {
		m := message{Key: cell(rows.Column("msgkey"), i), Value: cell(rows.Column("data"), i)}
		headers := rows.Column("headers").At(i).(*table.Dict)
		names, values := headers.Keys.(*table.Vector), headers.Values.(*table.Vector)
		for j := range names.Len() {
			m.Headers = append(m.Headers, kgo.RecordHeader{Key: string(names.Bytes(j)), Value: cell(values, j)})
		}
		messages = append(messages, m)
	}
	return messages
}

// host is an alias whose targets accept raw messages.
type host struct {
	*hosttest.Host
	t        *testing.T
	received []message
}

// open uses the test's broker and a new group, unless c says otherwise.
func open(t *testing.T, b *broker.Broker, c cfg) *host {
	t.Helper()
	h := &host{t: t}
	h.Host = hosttest.Open(t, cfg{"bootstrap.servers": b.Addr(), "group.id": b.Group()}.With(c), h.accept)
	return h
}

func (h *host) accept(batch *sub.Batch) error {
	h.received = append(h.received, fromRawRows(batch.Parts[0].Rows)...)
	return nil
}

func (h *host) awaitMessages(count int) []message {
	h.t.Helper()
	await(h.t, fmt.Sprint(count, " messages"), func() bool { return len(h.received) >= count }, h)
	return h.received
}

// awaitNotice waits until errcb has heard something that matches a pattern.
func (h *host) awaitNotice(pattern string) {
	h.t.Helper()
	wanted := regexp.MustCompile(pattern)
	matches := func(n kafka.Notice) bool { return wanted.MatchString(n.Text) }
	await(h.t, "a notice like "+pattern, func() bool { return slices.ContainsFunc(h.Notices, matches) }, h)
}

func (h *host) subscribe(topic string) *host {
	h.t.Helper()
	require.NoError(h.t, h.Subscribe(sub.Request{Topic: topic, Targets: []sub.Target{{Kind: sub.Raw}}}))
	return h
}

// publish returns once the messages are delivered.
func (h *host) publish(topic string, messages []message) error {
	run := &table.Messages{Topic: topic}
	for _, m := range messages {
		var headers table.Headers
		for _, header := range m.Headers {
			headers = headers.Append(header.Key, header.Value)
		}
		run.Append(table.Message{Partition: -1, Time: table.NoTime}, m.Key, m.Value, headers)
	}
	return h.Publish(h.t.Context(), pub.BatchOf(run), pub.Delivered)
}

func (h *host) tryRead(topic string) ([]message, error) {
	whole := table.NewDict([]string{"decode", "meta", "tombstones"}, table.Sym("bytes"), table.Symbols("msgkey", "headers"), table.Sym("row"))
	all, err := h.ReadAll(read.Request{Topic: topic, Options: whole})
	if err != nil {
		return nil, err
	}
	return fromRawRows(all.Rows()), nil
}

func (h *host) read(topic string) []message {
	h.t.Helper()
	messages, err := h.tryRead(topic)
	require.NoError(h.t, err)
	return messages
}

// requireFinds checks that a read and a subscription both give these messages.
func (h *host) requireFinds(topic string, want []message) {
	h.t.Helper()
	// A read decodes, and a decoded tombstone is a row with no bytes.
	decoded := slices.Clone(want)
	for i := range decoded {
		decoded[i].Value = append([]byte{}, decoded[i].Value...)
	}
	require.Equal(h.t, decoded, h.read(topic), "read")
	require.Equal(h.t, want, h.subscribe(topic).awaitMessages(len(want)), "subscription")
	require.Empty(h.t, h.Notices)
}
