package handle

import (
	"time"

	"github.com/qkafka/qkafka/kafka"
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
	fetcher, err := cluster.NewBoundedFetcher()
	if err == nil && cluster == a.cluster {
		a.reusable[fetcher] = true
	}
	return fetcher, err
}

func (a *Alias) returnFetcher(fetcher kafka.Fetcher, follows bool) {
	const maxIdle = 4
	a.mu.Lock()
	keep := !follows && a.reusable[fetcher] && !a.closed && len(a.idle) < maxIdle
	if keep {
		a.idle = append(a.idle, fetcher)
	} else {
		delete(a.reusable, fetcher)
	}
	a.mu.Unlock()
	if !keep {
		kafka.Within(time.Second, &a.events, fetcher.Close)
	}
}

func (a *Alias) closeReads(reads []*Read) {
	for _, r := range reads {
		r.Close()
	}
	for _, fetcher := range a.idle { // nothing else touches it once the alias is closed
		fetcher.Close()
	}
}
