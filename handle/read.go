package handle

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/table"
)

// borrowFetcher returns a fetcher that no other read is using. They are kept
// between calls, since connecting costs more than a small read.
func (a *Alias) borrowFetcher(cluster kafka.Cluster, follows bool) (kafka.Fetcher, error) {
	if follows {
		return cluster.NewFetcher(nil)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, ErrClosed
	}
	if last := len(a.idle) - 1; last >= 0 {
		fetcher := a.idle[last]
		a.idle = a.idle[:last]
		return fetcher, nil
	}
	return cluster.NewBoundedFetcher()
}

func (a *Alias) giveBack(fetcher kafka.Fetcher, follows bool) {
	const mostIdle = 4
	a.mu.Lock()
	keep := !follows && !a.closed && len(a.idle) < mostIdle
	if keep {
		a.idle = append(a.idle, fetcher)
	}
	a.mu.Unlock()
	if !keep {
		kafka.Within(time.Second, &a.events, fetcher.Close)
	}
}

func (a *Alias) closeReads(reads []*Read) {
	for _, read := range reads {
		read.Close()
	}
	for _, fetcher := range a.idle { // nothing else touches it once the alias is closed
		fetcher.Close()
	}
}

// Read is a bounded read in progress. Its owner closes it.
type Read struct {
	alias   *Alias
	follows bool

	mu      sync.Mutex
	fetcher kafka.Fetcher // nil once closed
	read    *read.Read
}

// Read starts a read of a topic, up to where it ends now. That takes in what
// the alias has queued for it, as a select after an upsert must.
func (a *Alias) Read(request read.Request) (*Read, error) {
	request.Registry = a.Registry
	var decoding *read.Decoding
	publisher, subscriber := a.clients()
	if subscriber != nil {
		if options, template, keys, subscribed := subscriber.Decoding(request.Topic); subscribed {
			decoding = read.NewDecoding(options, template, keys)
		}
	}
	if publisher != nil {
		publisher.Settle(request.Topic)
	}
	cluster, err := a.lookingUp()
	if err != nil {
		return nil, err
	}
	fetcher, err := a.borrowFetcher(cluster, request.Follow)
	if err != nil {
		return nil, err
	}
	r := &Read{alias: a, fetcher: fetcher, follows: request.Follow}
	r.read, err = read.New(cluster, fetcher, request, decoding, a.Timeout())
	if err != nil {
		a.giveBack(fetcher, r.follows)
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reads[r] = true
	return r, nil
}

// Next returns the next chunk, or io.EOF after the last. It returns neither
// about every tenth of a second, so that the host can notice an interrupt.
func (r *Read) Next() (*read.Chunk, error) {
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

// Whole is Next for a read that is not Chunked, and is not to be called again
// once it has given a result.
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

// All waits for Whole, and closes the read.
func (r *Read) All() (whole *Whole, err error) {
	defer r.Close()
	for whole == nil && err == nil {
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
	r.alias.giveBack(r.fetcher, r.follows)
	r.fetcher = nil
	r.alias.mu.Lock()
	defer r.alias.mu.Unlock()
	delete(r.alias.reads, r)
}
