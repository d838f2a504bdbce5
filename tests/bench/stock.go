package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// tally accounts for some trades. A side that decodes nothing sums their
// lengths in bytes, or the CRCs of their messages.
type tally struct{ rows, checksum, bytes, crcs int64 }

func (t *tally) add(row trade.Trade, message []byte) {
	t.rows++
	t.checksum += row.Checksum()
	t.bytes += int64(len(message))
	t.crcs += int64(crcOf(message))
}

func (t *tally) merge(other tally) {
	t.rows += other.rows
	t.checksum += other.checksum
	t.bytes += other.bytes
	t.crcs += other.crcs
}

// stock is a topic of trades, in which trade i is on partition i mod their count.
type stock struct {
	topic  string
	holds  tally
	format string
}

func (c *cluster) newStock(rows int) (*stock, error) { return c.newStockAs("json", rows) }

func (c *cluster) newStockAs(format string, rows int) (*stock, error) {
	topic, err := c.newTopic()
	if err != nil {
		return nil, err
	}
	s := &stock{topic: topic, format: format}
	return s, c.extend(s, rows)
}

func (c *cluster) sharedStock(rows int) (*stock, error) { return c.sharedCopies(rows, 1) }

// sharedCopies has the first trades several times over.
func (c *cluster) sharedCopies(rows, copies int) (*stock, error) {
	key := [2]int{rows, copies}
	if c.stocked[key] == nil {
		s, err := c.newStock(rows)
		for i := 1; i < copies && err == nil; i++ {
			err = c.replay(s, c.record(tradeRange{s.format, 0, rows}))
		}
		if err != nil {
			return nil, err
		}
		c.stocked[key] = s
	}
	return c.stocked[key], nil
}

// extend produces the next trades.
func (c *cluster) extend(s *stock, rows int) error {
	return c.replay(s, c.record(tradeRange{s.format, int(s.holds.rows), rows}))
}

// closeGate leaves a transaction open on every partition. A broker gives no
// read_committed consumer anything produced after that, until open aborts it.
func (c *cluster) closeGate(topic string) (open func() error, err error) {
	client, err := c.newClient(kgo.TransactionalID(uniqueName()), kgo.TransactionTimeout(patience))
	if err != nil {
		return nil, err
	}
	bars := make([]*kgo.Record, c.opts.partitions)
	for p := range bars {
		bars[p] = &kgo.Record{Topic: topic, Partition: int32(p), Value: []byte("gate")}
	}
	if err = client.BeginTransaction(); err == nil {
		err = client.ProduceSync(c.ctx, bars...).FirstErr()
	}
	return func() error {
		defer client.Close()
		if err := client.EndTransaction(c.ctx, kgo.TryAbort); err != nil {
			return err
		}
		return c.awaitStable(topic)
	}, err
}

// readBack accounts for all that a side published.
func (c *cluster) readBack(topic string) (got tally, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return got, err
	}
	client, err := c.newClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return got, err
	}
	defer client.Close()
	for end := sumOffsets(ends); got.rows < end; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return got, err
		}
		for record := range fetches.RecordsAll() {
			if record.Attrs.IsControl() { // a transaction's marker takes an offset
				end--
				continue
			}
			row, err := parsePublished(record.Value)
			if err != nil {
				return got, fmt.Errorf("published %s: %w", record.Value, err)
			}
			got.add(row, record.Value)
		}
	}
	return got, nil
}

// parsePublished also takes the timestamps of .j.j, which have no zone and may
// have q's D for the T.
func parsePublished(message []byte) (trade.Trade, error) {
	var row struct {
		trade.Trade
		Time string `json:"time"`
	}
	if err := json.Unmarshal(message, &row); err != nil {
		return row.Trade, err
	}
	if row.Sym == "" {
		return row.Trade, errors.New("no sym")
	}
	var err error
	row.Trade.Time, err = time.Parse(time.RFC3339, strings.Replace(strings.TrimSuffix(row.Time, "Z"), "D", "T", 1)+"Z")
	return row.Trade, err
}
