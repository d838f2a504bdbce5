package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience bounds any one wait, so that a hang becomes an error.
const patience = 5 * time.Minute

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// cluster is the Kafka of one case. Closing it removes what the case made.
type cluster struct {
	ctx    context.Context
	opts   options
	addr   string
	broker *exec.Cmd // nil on an outside cluster
	client *kgo.Client
	admin  *kadm.Client
	topics map[string]bool
	// stocked has the topics that sides only read, by their counts of trades and of copies.
	stocked  map[[2]int]*stock
	recorded map[tradeRange]*recording
}

func connect(ctx context.Context, opts options) (*cluster, error) {
	c := &cluster{ctx: ctx, opts: opts, addr: opts.brokers, topics: map[string]bool{}, stocked: map[[2]int]*stock{}, recorded: map[tradeRange]*recording{}}
	if c.addr == "" {
		if err := c.startBroker(); err != nil {
			return nil, fmt.Errorf("start the broker (run make first): %w", err)
		}
	}
	client, err := c.newClient()
	if err != nil {
		return nil, err
	}
	c.client, c.admin = client, kadm.NewClient(client)
	return c, nil
}

func (c *cluster) startBroker() error {
	c.broker = child(c.ctx, "build/qkafka", "broker", "--port", "0")
	out, err := c.broker.StdoutPipe()
	if err != nil {
		return err
	}
	if err := c.broker.Start(); err != nil {
		return err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	c.addr = strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	return err
}

func (c *cluster) close() {
	defer c.admin.Close()
	if c.broker != nil {
		_ = c.broker.Process.Kill()
		_ = c.broker.Wait()
		return
	}
	if err := c.deleteTopics(slices.Collect(maps.Keys(c.topics))...); err != nil {
		log.Print(err)
	}
}

func (c *cluster) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts,
		kgo.SeedBrokers(strings.Split(c.addr, ",")...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond),
	)...)
}

func uniqueName() string { return "qkafka_bench_" + rand.Text() }

// newTopic returns once every partition has a leader.
func (c *cluster) newTopic() (string, error) {
	topic := uniqueName()
	if err := c.createTopics(c.opts.partitions, topic); err != nil {
		return "", err
	}
	return topic, c.awaitStable(topic)
}

func (c *cluster) createTopics(partitions int, topics ...string) error {
	const defaultReplication = -1
	results, err := c.admin.CreateTopics(c.ctx, int32(partitions), defaultReplication, nil, topics...)
	if err = errors.Join(err, results.Error()); err != nil {
		return fmt.Errorf("create topic %s: %w", topics[0], err)
	}
	for _, topic := range topics {
		c.topics[topic] = true
	}
	return nil
}

func (c *cluster) deleteTopics(topics ...string) error {
	// An interrupted run still cleans up.
	results, err := c.admin.DeleteTopics(context.WithoutCancel(c.ctx), topics...)
	if err = errors.Join(err, results.Error()); err != nil {
		return fmt.Errorf("delete topics: %w", err)
	}
	for _, topic := range topics {
		delete(c.topics, topic)
	}
	return nil
}

// awaitStable waits until a consumer can read to the end of every partition.
func (c *cluster) awaitStable(topic string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		ends, endsErr := c.admin.ListEndOffsets(c.ctx, topic)
		readable, err := c.admin.ListCommittedOffsets(c.ctx, topic)
		err = errors.Join(endsErr, err, ends.Error(), readable.Error())
		if err == nil && len(ends[topic]) == c.opts.partitions && sumOffsets(readable) >= sumOffsets(ends) {
			return nil
		}
		if c.ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("topic %s did not become readable", topic), err)
		}
	}
}

func sumOffsets(offsets kadm.ListedOffsets) (sum int64) {
	offsets.Each(func(o kadm.ListedOffset) { sum += o.Offset })
	return sum
}
