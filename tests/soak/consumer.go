package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/goccy/go-json"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// orders is what a consumer process is to do.
type orders struct {
	Cfg   map[string]string
	Topic string
	Seed  uint64
	Start string
	// Output, if set, is the topic to which the target publishes each run that it accepts.
	Output   string
	Sabotage bool
}

// entry is a line of a consumer's log.
type entry struct {
	At       moment
	Accepted []run         `json:",omitempty"`
	Notice   *kafka.Notice `json:",omitempty"`
	// CloseError is why the close that began at At signalled.
	CloseError string `json:",omitempty"`
}

const (
	batchesPerFailure = 150
	longestHold       = 500 * time.Millisecond
	longestTarget     = 10 * time.Millisecond
	// sabotageGap is long so that a kill is all but sure to fall in it.
	sabotageGap = 300 * time.Millisecond
)

var errTarget = errors.New("the target failed on purpose")

// consumer is a host whose target is its log.
type consumer struct {
	orders
	alias  *handle.Alias
	log    *json.Encoder
	random *rand.Rand
	resume <-chan time.Time
}

// consume logs to standard output, unbuffered so that a kill loses nothing. It
// closes when standard input ends, which it also does if the soak dies.
func consume(encodedOrders string) error {
	c := &consumer{log: json.NewEncoder(os.Stdout)}
	if err := json.Unmarshal([]byte(encodedOrders), &c.orders); err != nil {
		return err
	}
	c.random = rand.New(rand.NewPCG(c.Seed, 0))
	woken := make(chan struct{}, 1)
	var err error
	if c.alias, err = open(c.Cfg, func() { woken <- struct{}{} }); err != nil {
		return err
	}
	options, err := option.FromJSON(fmt.Appendf(nil, `{"meta":["topic","partition","offset"],"start":%q}`, c.Start))
	if err != nil {
		return err
	}
	err = c.alias.Subscribe(sub.Request{Topic: c.Topic, Targets: []sub.Target{{}}, Options: options})

	dismissed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(dismissed)
	}()
	for err == nil {
		select {
		case <-woken:
			err = c.round()
		case <-c.resume:
			err = c.alias.Resume(c.Topic)
		case <-dismissed:
			return c.close()
		}
	}
	return err
}

func open(cfg map[string]string, wake func()) (*handle.Alias, error) {
	var keys []string
	var values []table.Value
	for key, value := range cfg {
		keys, values = append(keys, key), append(values, table.String(value))
	}
	return handle.Open("soak", table.NewDict(keys, values...), wake)
}

func (c *consumer) round() (err error) {
	c.alias.Begin()
	for {
		asked := now() // before the call, since a stall may come just after it
		event, ok := c.alias.Next()
		switch {
		case !ok:
			return nil
		case event.Notice != nil:
			if event.Notice.Code == kafka.CodeTarget {
				c.resume = time.After(upTo(c.random, longestHold))
			}
			err = c.log.Encode(entry{At: now(), Notice: event.Notice})
		case event.Batch != nil:
			err = c.deliver(event.Batch, asked)
		}
		if err != nil {
			return err
		}
	}
}

func (c *consumer) deliver(b *sub.Batch, asked moment) error {
	rows := b.Parts[0].Rows
	if c.Sabotage && c.alias.Commit(context.Background(), rows) == nil {
		time.Sleep(sabotageGap)
	}
	time.Sleep(upTo(c.random, longestTarget))
	if c.random.IntN(batchesPerFailure) == 0 {
		c.alias.Finish(b, 0, errTarget)
		return nil
	}
	at := now()
	runs := runsOf(rows, asked, at)
	if err := c.publish(b, runs); err != nil {
		return err
	}
	if err := c.log.Encode(entry{At: at, Accepted: runs}); err != nil {
		return err
	}
	c.alias.Finish(b, 0, nil)
	return nil
}

func (c *consumer) publish(b *sub.Batch, runs []run) error {
	if c.Output == "" {
		return nil
	}
	ms := &table.Messages{Topic: c.Output}
	for _, r := range runs {
		value, err := json.Marshal(r)
		if err != nil {
			return err
		}
		ms.Append(table.Message{Partition: -1, Time: table.NoTime}, nil, value, nil)
	}
	batch := pub.BatchOf(ms)
	batch.Outputs = b.Outputs
	return c.alias.Publish(context.Background(), batch, pub.Queued)
}

func runsOf(rows *table.Table, asked, at moment) (runs []run) {
	partitions, offsets, numbers := rows.Column("partition"), rows.Column("offset"), rows.Column("n")
	for i := range rows.Len() {
		next := run{mark{at, int32(partitions.Int(i)), offsets.Int(i)}, numbers.Int(i), 1, asked}
		if n := len(runs); n > 0 && runs[n-1].leadsTo(next) {
			runs[n-1].Count++
		} else {
			runs = append(runs, next)
		}
	}
	return runs
}

func (r run) leadsTo(next run) bool {
	return next.Partition == r.Partition && next.Offset == r.Offset+r.Count && next.Number == r.Number+r.Count
}

func (c *consumer) close() error {
	began := now()
	if failure := c.alias.Close(); failure != nil {
		if err := c.log.Encode(entry{At: began, CloseError: failure.Error()}); err != nil {
			return err
		}
	}
	return c.round() // for the notices that are left
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most)))
}
