package main

import (
	"fmt"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// smallCalls are what each side of callsCase times, in this order, on one new client.
var smallCalls = []metric{
	micros("open-and-publish"), micros("sync-publish"), micros("publish"), micros("publishes-and-flush"),
	micros("first-row"), micros("commit"), micros("first-metadata"), micros("metadata"), micros("close"),
}

func callsCase() benchCase {
	c := benchCase{name: "calls", headline: micros("first-row"), sides: []side{
		{"c", oursC, "calls", fewMessages},
		{"q", oursQ, "calls", fewMessages},
		{"confluent", goClients, "calls", fewMessages},
	}}
	for _, call := range smallCalls {
		c.targets = append(c.targets,
			target{metric: call, side: "confluent", against: "c", atLeast: 1},
			target{metric: call, side: "q"})
	}
	return c
}

// fewMessages gives a side a short topic to read and one to write to, among many others.
func fewMessages(c *cluster) (*trial, error) {
	const others, mostRows, syncs, publishes, commits = 500, 1000, 200, 2000, 20
	if len(c.topics) == 0 {
		names := make([]string, others)
		for i := range names {
			names[i] = uniqueName()
		}
		if err := c.createTopics(1, names...); err != nil {
			return nil, err
		}
	}
	s, err := c.sharedStock(min(c.opts.messages, mostRows))
	if err != nil {
		return nil, err
	}
	t, row := c.newTrial(s, "linger.ms=0"), trade.Nth(0)
	if t.scratch, err = c.newTopic(); err != nil {
		return nil, err
	}
	t.env["OUT"], t.env["MESSAGE"], t.env["TOPICS"] = t.scratch, string(row.AppendJSON(nil)), others
	t.env["SYNCS"], t.env["PUBLISHES"], t.env["COMMITS"] = syncs, publishes, commits
	t.confirm = func() error {
		got, err := c.readBack(t.scratch)
		if want := int64(1 + syncs + publishes); err == nil && got.rows != want {
			err = fmt.Errorf("%d messages were published, want %d", got.rows, want)
		}
		return err
	}
	return t, nil
}

// changesCase applies batches of changes to keyed tables of two sizes, and
// upserts their rows alone to the same tables.
func changesCase() benchCase {
	keyed := func(rows int) preparer {
		return func(c *cluster) (*trial, error) {
			const batches, upserts, deletes = 10, 1000, 100
			t := c.newTrial(&stock{topic: "none"})
			t.env["ROWS"], t.env["BATCHES"], t.env["UPSERTS"], t.env["DELETES"] = rows, batches, upserts, deletes
			t.want.rows = int64(rows - batches*deletes)
			return t, nil
		}
	}
	return benchCase{
		name: "changes", headline: overUpsert,
		sides: []side{{"q-small", oursQ, "changes", keyed(10_000)}, {"q-large", oursQ, "changes", keyed(1_000_000)}},
		targets: []target{
			{metric: overUpsert, side: "q-large", against: "q-small", atMost: 1},
			{metric: micros("change"), side: "q-small"},
			{metric: micros("change"), side: "q-large"},
		},
	}
}
