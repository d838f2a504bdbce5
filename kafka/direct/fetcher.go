package direct

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
)

// fetcher is the direct kafka.Fetcher. One goroutine finds each partition's leader
// (locate.go), one for each broker fetches and reads only batch headers (source.go),
// and workers unpack the batches as the feeds' budgets allow (feed.go).
type fetcher struct {
	cluster  *cluster
	client   *kgo.Client
	listener kafka.Listener // may be nil
	// bounded says that it reads only what has been written already.
	bounded bool
	repeats kafka.Repeats

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// needsLeaders wakes the goroutine that finds leaders.
	needsLeaders signal

	// mu guards the rest, and every feed, cursor and source.
	mu      sync.Mutex
	feeds   map[*feed]bool
	sources map[int32]*source
	// unlocated are the cursors that wait for their leader to be found.
	unlocated map[*cursor]bool
	// packed are the feeds with batches to unpack, and unpackers counts the workers on them.
	packed    map[*feed]bool
	unpackers int
	// toWake are the feeds that update is to wake.
	toWake  []*feed
	figures map[kafka.Partition]*kafka.FetchFigures
	// hintedBatchBytes is about the size of the batches that ranges with FetchBytes have lately met.
	hintedBatchBytes int32
	// lastRead outlasts the cursors.
	lastRead map[kafka.Partition]lastRead

	lastError   error
	lastErrorAt time.Time
}

// signal wakes one goroutine. Signals that come before it has woken count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (c *cluster) NewFetcher(listener kafka.Listener) (kafka.Fetcher, error) {
	return c.newFetcher(listener, false)
}

func (c *cluster) NewBoundedFetcher() (kafka.Fetcher, error) { return c.newFetcher(nil, true) }

func (c *cluster) newFetcher(listener kafka.Listener, bounded bool) (kafka.Fetcher, error) {
	client, err := c.borrowClient()
	if err != nil {
		return nil, err
	}
	f := &fetcher{
		cluster: c, client: client, listener: listener, bounded: bounded, needsLeaders: newSignal(),
		feeds: map[*feed]bool{}, sources: map[int32]*source{}, unlocated: map[*cursor]bool{}, packed: map[*feed]bool{},
		figures: map[kafka.Partition]*kafka.FetchFigures{}, lastRead: map[kafka.Partition]lastRead{},
	}
	f.ctx, f.cancel = context.WithCancel(c.ctx)
	f.spawn(f.locateLoop)
	return f, nil
}

// borrowClient returns a client whose fetch connections nothing else uses. A client has
// one for each broker, and the cluster's own has the brokers' addresses already.
func (c *cluster) borrowClient() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lent {
		return newClient(c.settings)
	}
	c.lent = true
	return c.client, nil
}

func (c *cluster) returnClient(client *kgo.Client) {
	if client != c.client {
		client.Close()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lent = false
}

// spawn starts a goroutine that Close waits for, unless Close has begun. The lock is held.
func (f *fetcher) spawn(work func()) {
	if f.ctx.Err() == nil {
		f.goroutines.Go(func() { kafka.Guard(f.listener, work) })
	}
}

func (f *fetcher) locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

// update runs work under the lock, and then wakes the feeds that it has given something.
func (f *fetcher) update(work func()) {
	var woken []*feed
	f.locked(func() {
		work()
		woken, f.toWake = f.toWake, nil
		for _, feed := range woken {
			feed.needsWake = false
		}
	})
	for _, feed := range woken {
		feed.wake()
	}
}

func (f *fetcher) Close() {
	f.locked(f.cancel)
	f.goroutines.Wait()
	f.cluster.returnClient(f.client)
}

// report tells the listener of a failed request, now and then, and keeps it for Explain.
func (f *fetcher) report(what string, err error) {
	if f.ctx.Err() != nil {
		return
	}
	err = fmt.Errorf("%s: %w", what, err)
	f.locked(func() { f.lastError, f.lastErrorAt = err, time.Now() })
	if f.listener != nil && f.repeats.Due(what) {
		f.listener.Notify(kafka.Notice{Code: kafka.CodeLibrary, Position: kafka.Nowhere, Text: err.Error()})
	}
}

func (f *fetcher) Explain(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.lastErrorAt) > time.Minute {
		return err
	}
	return fmt.Errorf("%w (%w)", err, f.lastError)
}

func (f *fetcher) AddStats(stats kafka.Stats) {
	f.locked(func() { stats.SetFetchFigures(f.figures) })
}
