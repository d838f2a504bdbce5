package handle

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
)

// Read is a bounded read in progress. Its owner closes it.
type Read struct {
	alias   *Alias
	follows bool

	mu      sync.Mutex
	fetcher kafka.Fetcher // nil once closed
	read    *read.Read
}

// Read starts a read of a topic, up to where it ends now. It first waits for the
// messages that the alias has queued for the topic, so a read sees earlier publishes.
// ctx applies only to the start.
func (a *Alias) Read(ctx context.Context, request ReadRequest) (*Read, error) {
	return cancellableWithCleanup(ctx, func() (*Read, error) { return a.startRead(request) }, (*Read).Close)
}

func (a *Alias) startRead(request ReadRequest) (*Read, error) {
	request.Registry = a.Registry
	publisher, subscriber := a.clients()
	topics := request.Topics()
	decodings := make([]*read.Decoding, len(topics))
	for i, topic := range topics {
		if subscriber != nil {
			if options, template, keys, subscribed := subscriber.Decoding(topic); subscribed {
				decodings[i] = read.NewDecoding(options, template, keys)
			}
		}
		if publisher != nil {
			publisher.Settle(topic)
		}
	}
	cluster, err := a.ensureCluster()
	if err != nil {
		return nil, err
	}
	fetcher, err := a.borrowFetcher(cluster, request.Follow)
	if err != nil {
		return nil, err
	}
	r := &Read{alias: a, fetcher: fetcher, follows: request.Follow}
	r.read, err = read.New(cluster, fetcher, request, read.DecodingOf(topics, decodings), a.Timeout())
	if err != nil {
		a.returnFetcher(fetcher, r.follows)
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reads[r] = true
	return r, nil
}

// Next returns the next chunk, or io.EOF after the last. If none is ready in a
// tenth of a second it returns nil, nil, so that the host can notice an interrupt.
func (r *Read) Next() (*Chunk, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fetcher == nil {
		return nil, ErrClosed
	}
	return r.read.Next(100 * time.Millisecond)
}

// Whole is all of a read that is not Chunked.
type Whole struct {
	// Pieces are one or more tables with the same columns.
	Pieces []*table.Table
	// Rejects are for the table StoreIn.
	Rejects []*table.Table
	StoreIn string
}

// Rows returns the pieces as one table.
func (w *Whole) Rows() *table.Table { return table.Concat(w.Pieces) }

// Whole replaces Next for a read that is not Chunked. It returns nil, nil until
// the read has ended, and must not be called after that.
func (r *Read) Whole() (*Whole, error) {
	whole := &Whole{}
	for {
		// Such a read gives no chunk until it has them all.
		chunk, err := r.Next()
		if errors.Is(err, io.EOF) {
			return whole, nil
		} else if chunk == nil {
			return nil, err
		}
		whole.Pieces = append(whole.Pieces, chunk.Rows)
		if chunk.Rejects != nil {
			whole.Rejects, whole.StoreIn = append(whole.Rejects, chunk.Rejects), chunk.StoreIn
		}
	}
}

// All calls Whole until it has a result or ctx ends, and closes the read.
func (r *Read) All(ctx context.Context) (whole *Whole, err error) {
	defer r.Close()
	for whole == nil && err == nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		whole, err = r.Whole()
	}
	return whole, err
}

// Close ends the read, if it has not ended.
func (r *Read) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fetcher == nil {
		return
	}
	r.read.Stop()
	r.alias.returnFetcher(r.fetcher, r.follows)
	r.fetcher = nil
	r.alias.mu.Lock()
	defer r.alias.mu.Unlock()
	delete(r.alias.reads, r)
}
