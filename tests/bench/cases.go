package main

import (
	"context"
	"fmt"
	"slices"
)

// A benchCase is some sides that do one job, and the targets among them.
type benchCase struct {
	name     string
	headline metric
	// once is for long cases whose figure does not depend on timing.
	once bool
	// slow names the sides that take fewer runs.
	slow []string
	// partitions and compression, if set, replace the flags of those names.
	partitions  int
	compression string
	sides       []side
	targets     []target
	// brokerless, if set, runs a side of a case that needs no Kafka.
	brokerless func(context.Context, side) (figures, error)
	// untracked, if set, runs a side that prints no marks.
	untracked func(*cluster, side) (figures, error)
}

// A side is one mode of a host program, and the topic that it is given.
type side struct {
	name    string
	host    host
	mode    string
	prepare preparer
}

func (c benchCase) nameOf(s side) string { return c.name + "/" + s.name }

func (c benchCase) runsOf(s side, runs int) int {
	const slowRuns = 3
	switch {
	case c.once:
		return 1
	case slices.Contains(c.slow, s.name):
		return min(runs, slowRuns)
	}
	return runs
}

// A target bounds a side's metric, or its ratio to another side's. With no
// bound, the figure is only shown.
type target struct {
	metric          metric
	side, against   string
	atLeast, atMost float64
	// onKafka, if set, replaces atLeast on an outside cluster, which takes more of the machine.
	onKafka float64
}

// headlineCases measure the goals for consuming. A new case goes here or in otherCases.
var headlineCases = []benchCase{
	{
		name: "consume", headline: rate, slow: []string{"q-raw-jk"},
		sides: []side{
			ourBatches, peer,
			{"c-inferred", oursC, "inferred", gated(times(1))},
			{"q-function", oursQ, "consume", gated(times(1))},
			{"q-raw-jk", oursQ, "raw", gated(times(0.125))},
		},
		targets: []target{
			twicePeer, halfPeerCPU,
			{metric: rate, side: "c-inferred", against: "peer", atLeast: 1.7},
			{metric: rate, side: "q-function", against: "peer", atLeast: 1.3},
			{metric: rate, side: "q-function", against: "q-raw-jk", atLeast: 14},
		},
	},
	{
		name: "consume-lz4", headline: rate, compression: "lz4",
		sides: []side{ourBatches, peer}, targets: []target{twicePeer, halfPeerCPU},
	},
	partitionsCase(1),
	partitionsCase(64),
	schemasCase(),
	{
		name: "read", headline: rate,
		sides: []side{
			{"c-read", oursC, "read", gated(times(1))},
			{"c-subscribe", oursC, "land", gated(times(1))},
		},
		targets: []target{
			{metric: rate, side: "c-read", against: "c-subscribe", atLeast: 1},
			{metric: overResult, side: "c-read", atMost: 1.3},
		},
	},
	commandCase(),
	{
		name: "latency", headline: p50,
		sides: []side{
			{"c-target", oursC, "latency", echoes(1000)},
			{"librdkafka", bareC, "latency", echoes(1000)},
		},
		targets: []target{
			{metric: p50, side: "c-target", against: "librdkafka", atMost: 1.3},
			{metric: p99, side: "c-target", against: "librdkafka", atMost: 1.3},
		},
	},
	memoryCase("none"),
	memoryCase("lz4"),
	memoryCase("zstd"),
	{
		name: "idle", headline: coreShare, once: true, partitions: 1000,
		sides: []side{
			{"c", oursC, "idle", quiet},
			{"librdkafka", bareC, "idle", quiet},
			{"q", oursQ, "idle", quiet},
		},
		targets: []target{
			{metric: coreShare, side: "c", atMost: 1},
			{metric: coreShare, side: "q", atMost: 1},
		},
	},
}

var otherCases = []benchCase{
	{
		name: "ingest", headline: rate,
		sides: []side{
			{"q-function", oursQ, "consume", gated(times(0.5))},
			{"q-table", oursQ, "table", gated(times(0.5))},
			{"q-ingest", oursQ, "ingest", ingested(gated(times(0.5)))},
		},
		targets: []target{
			{metric: rate, side: "q-table", against: "q-function"},
			{metric: rate, side: "q-ingest", against: "q-function", atLeast: 0.7},
		},
	},
	{
		name: "read-q", headline: rate,
		sides: []side{
			{"q-read", oursQ, "read", gated(times(0.5))},
			{"q-subscribe", oursQ, "land", gated(times(0.5))},
		},
		targets: []target{{metric: rate, side: "q-read", against: "q-subscribe", atLeast: 1}},
	},
	decodeCase(),
	csvCase(),
	keyCase(),
	parquetCase(),
	loadCase(),
	smallReadCase(1), smallReadCase(1000),
	smallLoadCase(1), smallLoadCase(1000),
	callsCase(),
	changesCase(),
	pipelineCase(),
	rdbCase(),
	whereCase(),
	orderCase(),
	latenessCase(),
	{
		// Peak memory here includes loading and holding the rows to publish.
		name: "publish", headline: rate,
		sides: []side{
			{"c-append", oursC, "publish", copied(times(0.5))},
			{"librdkafka", bareC, "publish", copied(times(0.5))},
			{"c-append-keyed", oursC, "keyed", copied(times(0.5))},
			{"librdkafka-keyed", bareC, "keyed", copied(times(0.5))},
			// Row by row, the full count would take minutes.
			{"q-append", oursQ, "publish", copied(times(0.0625))},
			{"q-jj-pub", oursQ, "pubeach", copied(times(0.0625))},
		},
		targets: []target{
			{metric: rate, side: "c-append", against: "librdkafka", atLeast: 0.9},
			{metric: rate, side: "c-append-keyed", against: "librdkafka-keyed", atLeast: 0.9},
			{metric: rate, side: "q-append", against: "q-jj-pub", atLeast: 2},
		},
	},
	{
		name: "select", headline: callTime,
		sides: []side{
			{"q-large", oursQ, "window", window(times(5))},
			{"q-small", oursQ, "window", window(exactly(20_000))},
		},
		targets: []target{
			{metric: callTime, side: "q-large", atMost: 50},
			{metric: callTime, side: "q-large", against: "q-small", atMost: 2},
		},
	},
}

var (
	ourBatches  = side{"c-batches", oursC, "consume", gated(times(1))}
	peer        = side{"peer", goClients, "json", gated(times(1))}
	twicePeer   = target{metric: rate, side: "c-batches", against: "peer", atLeast: 2, onKafka: 1.7}
	halfPeerCPU = target{metric: cpuPerRow, side: "c-batches", against: "peer", atMost: 0.5}
)

func partitionsCase(partitions int) benchCase {
	return benchCase{
		name: fmt.Sprint("consume-", partitions), headline: rate, partitions: partitions,
		sides:   []side{ourBatches, peer},
		targets: []target{{metric: rate, side: "c-batches", against: "peer", atLeast: 1.7}},
	}
}

func memoryCase(compression string) benchCase {
	const copies = 5
	return benchCase{
		name: "memory-" + compression, headline: addedMemory, once: true, partitions: 64, compression: compression,
		sides: []side{{"c", oursC, "consume", backlog(copies)}, {"q", oursQ, "consume", backlog(copies)}},
		targets: []target{
			{metric: addedMemory, side: "c", atMost: 300},
			{metric: addedMemory, side: "q", atMost: 300},
		},
	}
}
