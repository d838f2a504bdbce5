package main

import "context"

// A benchCase is some sides that do one job, and the targets among them.
type benchCase struct {
	name     string
	headline metric
	// once is for long cases whose figure does not depend on timing.
	once    bool
	sides   []side
	targets []target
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

// A target bounds a side's metric, or its ratio to another side's. With no
// bound, the figure is only shown.
type target struct {
	metric          metric
	side, against   string
	atLeast, atMost float64
}

var cases = []benchCase{
	{
		name: "consume", headline: rate,
		sides: []side{
			{"c-batches", oursC, "consume", gated(times(1))},
			{"peer", goClients, "json", gated(times(1))},
			{"c-inferred", oursC, "inferred", gated(times(1))},
			{"q-function", oursQ, "consume", gated(times(1))},
			{"q-table", oursQ, "table", gated(times(1))},
			{"q-raw-jk", oursQ, "raw", gated(times(0.125))},
			{"q-ingest", oursQ, "ingest", ingested(gated(times(1)))},
		},
		targets: []target{
			{metric: rate, side: "c-batches", against: "peer", atLeast: 2},
			{metric: cpuPerRow, side: "c-batches", against: "peer", atMost: 0.5},
			{metric: rate, side: "c-inferred", against: "peer", atLeast: 1.7},
			{metric: rate, side: "q-function", against: "peer", atLeast: 1.3},
			{metric: rate, side: "q-function", against: "q-raw-jk", atLeast: 14},
			{metric: rate, side: "q-table", against: "q-raw-jk"},
			{metric: rate, side: "q-ingest", against: "q-function", atLeast: 0.7},
		},
	},
	decodeCase(),
	schemasCase(),
	commandCase(),
	loadCase(),
	callsCase(),
	changesCase(),
	{
		// Peak memory here includes loading and holding the rows to publish.
		name: "publish", headline: rate,
		sides: []side{
			{"c-append", oursC, "publish", copied(times(1))},
			{"librdkafka", bareC, "publish", copied(times(1))},
			// Row by row, the full count would take minutes.
			{"q-append", oursQ, "publish", copied(times(0.125))},
			{"q-jj-pub", oursQ, "pubeach", copied(times(0.125))},
		},
		targets: []target{
			{metric: rate, side: "c-append", against: "librdkafka", atLeast: 0.85},
			{metric: rate, side: "q-append", against: "q-jj-pub", atLeast: 2},
		},
	},
	{
		name: "memory", headline: addedMemory, once: true,
		sides: []side{
			{"c-small", oursC, "consume", backlog(times(1))},
			{"c-large", oursC, "consume", backlog(times(10))},
			{"q-small", oursQ, "consume", backlog(times(1))},
			{"q-large", oursQ, "consume", backlog(times(10))},
		},
		targets: []target{
			{metric: addedMemory, side: "c-large", atMost: 300},
			{metric: addedMemory, side: "c-large", against: "c-small", atMost: flat},
			{metric: addedMemory, side: "q-large", atMost: 300},
			{metric: addedMemory, side: "q-large", against: "q-small", atMost: flat},
		},
	},
	{
		name: "read", headline: rate,
		sides: []side{
			{"c-read", oursC, "read", gated(times(1))},
			{"c-subscribe", oursC, "land", gated(times(1))},
			{"q-read", oursQ, "read", gated(times(1))},
			{"q-subscribe", oursQ, "land", gated(times(1))},
		},
		targets: []target{
			{metric: rate, side: "c-read", against: "c-subscribe", atLeast: 1},
			{metric: rate, side: "q-read", against: "q-subscribe", atLeast: 1},
		},
	},
	{
		name: "select", headline: callTime,
		sides: []side{
			{"q-large", oursQ, "window", window(times(10))},
			{"q-small", oursQ, "window", window(exactly(20_000))},
		},
		targets: []target{
			{metric: callTime, side: "q-large", atMost: 50},
			{metric: callTime, side: "q-large", against: "q-small", atMost: 2},
		},
	},
	{
		name: "latency", headline: p50,
		sides: []side{
			{"c-target", oursC, "latency", echoes(1000)},
			{"librdkafka", bareC, "latency", echoes(1000)},
		},
		targets: []target{
			{metric: p50, side: "c-target", against: "librdkafka", atMost: 1.5},
			{metric: p99, side: "c-target", against: "librdkafka", atMost: 1.5},
		},
	},
	{
		name: "idle", headline: coreShare, once: true,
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

// flat is the growth allowed for ten times the backlog: a peak moves about this
// much with the timing of garbage collection.
const flat = 1.25
