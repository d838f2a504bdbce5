// Package alias tests what every host relies on, through package handle.
package alias

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/hosttest"
)

const (
	patience = hosttest.Patience
	glance   = hosttest.PollInterval
	// shortTimeout is for calls that are meant to time out; slack is what a busy
	// machine may add to it.
	shortTimeout = 300 * time.Millisecond
	slack        = 2 * time.Second
)

type cfg = hosttest.Cfg

// scene is a broker with one topic and one group.
type scene struct {
	*broker.Broker
	t            *testing.T
	topic, group string
}

// newScene also marks the test as parallel.
func newScene(t *testing.T, partitions int, configs ...string) *scene {
	t.Parallel()
	b := broker.Start(t)
	return &scene{b, t, b.Topic(partitions, configs...), b.Group()}
}

// host opens an alias in the scene's group.
func (s *scene) host(more ...cfg) *host {
	all := cfg{"bootstrap.servers": s.Addr(), "group.id": s.group}
	for _, c := range more {
		maps.Copy(all, c)
	}
	return open(s.t, all)
}

// fill writes {"n":from} to {"n":to-1} to a partition.
func (s *scene) fill(partition int32, from, to int64) {
	s.Produce(s.topic, partition, numbered(from, to)...)
}

func (s *scene) committed() map[int32]int64 { return s.Committed(s.group, s.topic) }

func (s *scene) awaitCommitted(want map[int32]int64) {
	s.t.Helper()
	await(s.t, fmt.Sprint("the commit of ", want), func() bool { return maps.Equal(want, s.committed()) })
}

func numbered(from, to int64) (values []string) {
	for _, n := range span(from, to) {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

func span(from, to int64) (numbers []int64) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

var await = hosttest.Await[*host]

// host adds this package's shorthands to a hosttest.Host.
type host struct {
	*hosttest.Host
	t *testing.T
}

func open(t *testing.T, c cfg) *host {
	t.Helper()
	return &host{hosttest.Open(t, c, func(b *sub.Batch) error { return b.Host.(*target).take(b) }), t}
}

func (h *host) await(what string, done func() bool) {
	h.t.Helper()
	await(h.t, what, done, h)
}

func (h *host) noticesOf(code string) []kafka.Notice {
	return slices.DeleteFunc(slices.Clone(h.Notices), func(n kafka.Notice) bool { return n.Code != code })
}

// awaitNotice returns the first notice with a code.
func (h *host) awaitNotice(code string) kafka.Notice {
	h.t.Helper()
	h.await("a notice of code "+code, func() bool { return len(h.noticesOf(code)) > 0 })
	return h.noticesOf(code)[0]
}

func (h *host) offsets() *table.Table {
	h.t.Helper()
	rows, err := h.Offsets(h.t.Context())
	require.NoError(h.t, err)
	return rows
}

// awaitCaughtUp waits for what the spec calls so: partitions, all with lag 0.
func (h *host) awaitCaughtUp() {
	h.t.Helper()
	h.await("lag 0", func() bool {
		lags := longs(h.offsets(), "lag")
		return len(lags) > 0 && slices.Equal(lags, make([]int64, len(lags)))
	})
}

// target collects the rows that it accepts.
type target struct {
	sub.Target
	host *host
	// run, unless nil, sees each batch first, and may fail it.
	run     func(*sub.Batch) error
	batches []*table.Table
	count   int
}

func (g *target) take(b *sub.Batch) error {
	if g.run != nil {
		if err := g.run(b); err != nil {
			return err
		}
	}
	for _, part := range b.Parts {
		g.batches, g.count = append(g.batches, part.Rows), g.count+part.Rows.Len()
	}
	return nil
}

// await returns all the rows so far, once there are count or more.
func (g *target) await(count int) *table.Table {
	g.host.t.Helper()
	g.host.await(fmt.Sprint(count, " rows"), func() bool { return g.count >= count })
	return g.rows()
}

func (g *target) rows() *table.Table {
	return table.Concat(slices.DeleteFunc(slices.Clone(g.batches), func(t *table.Table) bool { return t.Len() == 0 }))
}

// subscribe gives a topic to a new target of decoded rows. Options are JSON.
func (h *host) subscribe(topic, options string) *target {
	h.t.Helper()
	return h.subscribeTarget(topic, sub.Target{}, options)
}

func (h *host) subscribeTarget(topic string, to sub.Target, options string) *target {
	h.t.Helper()
	g := &target{Target: to, host: h}
	require.NoError(h.t, h.Subscribe(sub.Request{Topic: topic, Targets: []sub.Target{to}, Options: parse(h.t, options), Host: g}))
	return g
}

func (h *host) publish(topic string, key, data table.Value, mode pub.Mode) error {
	batch, err := pub.Bytes(topic, key, data, option.From(nil))
	if err != nil {
		return err
	}
	return h.Publish(h.t.Context(), batch, mode)
}

func (h *host) tryRead(topic, options string) (*handle.Whole, error) {
	return h.ReadAll(read.Request{Topic: topic, Options: parse(h.t, options)})
}

func (h *host) read(topic, options string) *table.Table {
	h.t.Helper()
	all, err := h.tryRead(topic, options)
	require.NoError(h.t, err)
	return all.Rows()
}

func parse(t *testing.T, text string) table.Value {
	t.Helper()
	if text == "" {
		return nil
	}
	value, err := option.FromJSON([]byte(text))
	require.NoError(t, err)
	return value
}

// longs returns a column of integers; a table with no rows need not have it.
func longs(rows *table.Table, name string) (numbers []int64) {
	for i := 0; rows != nil && i < rows.Len(); i++ {
		numbers = append(numbers, rows.Column(name).Int(i))
	}
	return numbers
}

// null stands for (::) among texts.
const null = "<null>"

func texts(column *table.Vector) (all []string) {
	for i := range column.Len() {
		if column.IsAbsent(i) {
			all = append(all, null)
		} else {
			all = append(all, string(column.Bytes(i)))
		}
	}
	return all
}

// shape describes columns as "name:letter name:letter".
func shape(rows *table.Table) string {
	var columns []string
	for i, name := range rows.Names {
		columns = append(columns, name+":"+string(rows.Columns[i].Letter()))
	}
	return strings.Join(columns, " ")
}
