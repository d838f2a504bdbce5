package main

import (
	"context"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// consume is the peer: the fastest consumer that we know how to write from Go's
// libraries. franz-go fetches into pooled records while a worker on each core decodes.
func consume(topic string, cfg map[string]string, newDecoder func() decoder) (total tally, err error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(cfg["bootstrap.servers"], ",")...),
		kgo.ConsumerGroup(cfg["group.id"]), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.FetchMaxWait(time.Duration(number(cfg["fetch.wait.max.ms"]))*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.WithPools(&pools{}),
		kgo.FetchMaxPartitionBytes(partitionBytes), kgo.FetchMaxBytes(fetchBytes),
	)
	if err != nil {
		return total, err
	}
	defer client.Close()
	p := peer{client: client, jobs: make(chan []*kgo.Record, queuedJobs)}
	sinks := make([]*sink, runtime.GOMAXPROCS(0))
	for i := range sinks {
		sinks[i] = &sink{decode: newDecoder()}
		go p.work(sinks[i])
	}
	if err = p.take(setting("OPENERS")); err != nil {
		return total, err
	}
	mark("start")
	if err = p.take(setting("ROWS")); err != nil {
		return total, err
	}
	mark("stop")
	for _, s := range sinks {
		total.rows, total.checksum = total.rows+s.rows, total.checksum+s.checksum
	}
	return total, nil
}

const (
	partitionBytes, fetchBytes = 1 << 20, 8 << 20
	// A job is small enough for its columns to stay in cache.
	jobRows, queuedJobs = 2500, 16
)

type peer struct {
	client  *kgo.Client
	jobs    chan []*kgo.Record
	pending sync.WaitGroup
	polled  int
}

// take returns once the workers have summed that many rows in all.
func (p *peer) take(rows int) error {
	for p.polled < rows {
		fetches := p.client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachPartition(func(partition kgo.FetchTopicPartition) {
			p.polled += len(partition.Records)
			for job := range slices.Chunk(partition.Records, jobRows) {
				p.pending.Add(1)
				p.jobs <- job
			}
		})
	}
	p.pending.Wait()
	return nil
}

func (p *peer) work(to *sink) {
	for job := range p.jobs {
		for _, record := range job {
			if err := to.add(record.Value); err != nil {
				log.Fatal(err)
			}
		}
		// The symbols point into the records, so they are summed first.
		to.sum()
		for _, record := range job {
			record.Recycle()
		}
		p.pending.Done()
	}
}

// pools gives franz-go its records, and its buffers to decompress into.
type pools struct {
	records freeList[kgo.Record]
	bytes   freeList[byte]
}

func (p *pools) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *pools) PutRecords(records []kgo.Record) { p.records.put(records) }
func (p *pools) PutDecompressBytes(bytes []byte) { p.bytes.put(bytes) }

// GetDecompressBytes guesses low, since franz-go zeroes a buffer's whole capacity. One that it grows stays grown.
func (p *pools) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return p.bytes.get(2 * len(compressed))
}

// A freeList keeps its slices through garbage collections, which a sync.Pool would not.
type freeList[T any] struct {
	mu   sync.Mutex
	free [][]T
}

func (l *freeList[T]) get(n int) []T {
	var slice []T
	l.mu.Lock()
	if last := len(l.free) - 1; last >= 0 {
		slice, l.free = l.free[last], l.free[:last]
	}
	l.mu.Unlock()
	if cap(slice) < n {
		return make([]T, n)
	}
	return slice[:n]
}

func (l *freeList[T]) put(slice []T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = append(l.free, slice)
}
