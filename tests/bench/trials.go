package main

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// A trial is what one run of a side is given, and what it must give back.
type trial struct {
	// env reaches the side as variables named BENCH_ and the key.
	env  map[string]any
	want tally
	// timedRows and calls are the work inside the timed span.
	timedRows, calls int
	// stall keeps the host busy at its start mark, before the clock starts.
	stall time.Duration
	// open runs just after the clock starts.
	open func() error
	// published, if set, is checked in place of the side's own account.
	published func() (tally, error)
	// confirm, if set, is a further check.
	confirm func() error
	// scratch is a topic to delete afterwards.
	scratch string
}

// A preparer sets up the topics of one run.
type preparer func(*cluster) (*trial, error)

// A size turns -messages into a count of trades.
type size func(messages int) int

func times(factor float64) size {
	return func(messages int) int { return max(1, int(factor*float64(messages))) }
}

func exactly(rows int) size { return func(int) int { return rows } }

// baselineTuning is for the baselines alone: qkafka runs on its defaults.
var baselineTuning = map[string]string{
	// A full prefetch queue would otherwise stop fetching for a second.
	"fetch.queue.backoff.ms": "2",
	"queued.min.messages":    "50000", "queued.max.messages.kbytes": "16384",
	"fetch.wait.max.ms": "100",
}

func (c *cluster) newTrial(s *stock, extraCfg ...string) *trial {
	consumer := maps.Clone(baselineTuning)
	consumer["auto.offset.reset"] = "earliest"
	consumer["enable.auto.commit"], consumer["enable.auto.offset.store"] = "false", "false"
	var consumerCfg []string
	for key, value := range consumer {
		consumerCfg = append(consumerCfg, key+"="+value)
	}
	cfg := append(extraCfg, "bootstrap.servers="+c.addr, "group.id="+uniqueName(),
		"compression.codec="+c.opts.compression, "log_level=2", "reconnect.backoff.ms=20")
	return &trial{want: s.holds, env: map[string]any{
		"CFG":      strings.Join(cfg, " "),
		"CONSUMER": strings.Join(consumerCfg, " "),
		"PRODUCER": "enable.idempotence=true",
		"SYMBOLS":  strings.Join(trade.Symbols, " "),
		"OPEN_NS":  trade.Open.UnixNano(),
		"TOPIC":    s.topic,
		"ROWS":     s.holds.rows,
		"OPENERS":  min(int64(c.opts.partitions), s.holds.rows),
	}}
}

// gated lets a side have one opener from each partition, which shows that it has
// joined and is fetching. The broker withholds the rest until the clock starts,
// so the join is never timed and no side can prefetch.
func gated(size size) preparer { return gatedAs("json", size) }

func gatedAs(format string, size size) preparer {
	return func(c *cluster) (*trial, error) {
		s, err := c.newStockAs(format, c.opts.partitions)
		if err != nil {
			return nil, err
		}
		open, err := c.closeGate(s.topic)
		if err != nil {
			return nil, err
		}
		rows := size(c.opts.messages)
		err = c.extend(s, rows)
		t := c.newTrial(s)
		t.timedRows, t.open, t.scratch = rows, open, s.topic
		return t, err
	}
}

// backlog stalls the host at its first rows, so that everything fetched and
// decoded ahead of it reaches its bound. The topic has that many copies of the trades.
func backlog(copies int) preparer {
	return func(c *cluster) (*trial, error) {
		s, err := c.sharedCopies(c.opts.messages, copies)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s)
		t.stall = 2 * time.Second
		return t, nil
	}
}

// copied has a side load trades into memory, and then publish them to a new
// topic. It sends the openers first, to connect before the clock starts.
func copied(size size) preparer {
	return func(c *cluster) (*trial, error) {
		rows := size(c.opts.messages)
		s, err := c.sharedStock(c.opts.partitions + rows)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s)
		t.scratch, err = c.newTopic()
		t.env["OUT"], t.timedRows = t.scratch, rows
		t.published = func() (tally, error) { return c.readBack(t.scratch) }
		return t, err
	}
}

// window has a side select runs of offsets from all over partition 0.
func window(size size) preparer {
	const calls, width = 20, 100
	return func(c *cluster) (*trial, error) {
		depth := max(size(c.opts.messages)/c.opts.partitions, width)
		s, err := c.sharedStock(depth * c.opts.partitions)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s)
		t.want, t.calls = tally{}, calls
		var firsts []string
		for call := range calls {
			first := (depth - width) * call / calls
			firsts = append(firsts, fmt.Sprint(first))
			for offset := first; offset < first+width; offset++ {
				t.want.add(trade.Nth(offset*c.opts.partitions), nil)
			}
		}
		t.env["FIRSTS"], t.env["WIDTH"] = strings.Join(firsts, " "), width
		return t, nil
	}
}

// echoes has a side publish one trade and wait for it, over and over.
func echoes(count int) preparer {
	return func(c *cluster) (*trial, error) {
		s, err := c.newStock(c.opts.partitions)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s, "linger.ms=0")
		row := trade.Nth(0)
		message := row.AppendJSON(nil)
		for range count {
			t.want.add(row, message)
		}
		t.env["MESSAGE"], t.env["ROWS"], t.scratch = string(message), t.want.rows, s.topic
		return t, nil
	}
}

// quiet has a side take the openers and then wait for messages that never come.
func quiet(c *cluster) (*trial, error) {
	s, err := c.newStock(c.opts.partitions)
	if err != nil {
		return nil, err
	}
	t := c.newTrial(s)
	t.env["IDLE_MS"], t.scratch = 5000, s.topic
	return t, nil
}

func (t *trial) check(reported map[string]int64) (err error) {
	got := tally{rows: reported["rows"], checksum: reported["checksum"]}
	want := t.want.checksum
	if t.published != nil {
		if got, err = t.published(); err != nil {
			return err
		}
	} else if bytes, undecoded := reported["bytes"]; undecoded {
		got.checksum, want = bytes, t.want.bytes
	}
	if got.rows != t.want.rows || got.checksum != want {
		return fmt.Errorf("got %d rows with checksum %d, want %d with %d", got.rows, got.checksum, t.want.rows, want)
	}
	if t.confirm != nil {
		return t.confirm()
	}
	return nil
}
