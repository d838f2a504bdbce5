package handle

import (
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
)

// getOrCreate returns the client in slot, which it creates on first use.
func getOrCreate[T comparable](a *Alias, slot *T, create func() (T, error)) (none T, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return none, ErrClosed
	}
	if *slot == none {
		made, err := create()
		if err != nil {
			return none, err
		}
		*slot = made
	}
	return *slot, nil
}

func (a *Alias) ensurePublisher() (*pub.Publisher, error) {
	return getOrCreate(a, &a.publisher, func() (*pub.Publisher, error) { return pub.New(a.cfg.config, &a.events, a.Timeout) })
}

func (a *Alias) ensureSubscriber() (*sub.Subscriber, error) {
	if _, err := a.ensureCluster(); err != nil {
		return nil, err
	}
	return getOrCreate(a, &a.subscriber, func() (*sub.Subscriber, error) {
		return sub.New(a.cfg.config, a.cluster, subscriberHost{&a.events, a}, a.transactor)
	})
}

func (a *Alias) ensureCluster() (kafka.Cluster, error) {
	return getOrCreate(a, &a.cluster, func() (kafka.Cluster, error) { return a.cfg.choice.NewCluster() })
}

// currentCluster is for a caller that knows that there is one.
func (a *Alias) currentCluster() kafka.Cluster {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cluster
}

// clients returns the publisher and the subscriber, each nil until its first use.
func (a *Alias) clients() (*pub.Publisher, *sub.Subscriber) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.publisher, a.subscriber
}
