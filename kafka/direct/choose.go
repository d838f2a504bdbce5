package direct

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
)

// Choice is which fetcher an alias uses. Any goroutine may call it.
type Choice struct {
	config   *kafka.Config
	settings *Settings // nil where cfg selects librdkafka

	mu sync.Mutex
	// key is what selected librdkafka, or "" if nothing has.
	key string
}

// Choose picks the direct fetcher unless cfg needs librdkafka's. It connects to nothing.
func Choose(config *kafka.Config) (*Choice, error) {
	if config.Fetcher == kafka.FetcherLibrdkafka {
		return &Choice{config: config, key: config.ForcedBy}, nil
	}
	settings, key := Translate(config)
	if key != "" && config.Fetcher == kafka.FetcherDirect {
		return nil, fmt.Errorf("cfg %s: only librdkafka's fetcher honours this setting, and %s is direct; remove one of them", key, config.ForcedBy)
	}
	return &Choice{config: config, settings: settings, key: key}, nil
}

// Fetcher names the fetcher and, if that is librdkafka's, the key that selected it.
func (c *Choice) Fetcher() (name, key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key == "" {
		return kafka.FetcherDirect, ""
	}
	return kafka.FetcherLibrdkafka, c.key
}

// NewCluster returns the chosen fetcher's cluster.
func (c *Choice) NewCluster() (kafka.Cluster, error) {
	if err := c.config.NeedBrokers(); err != nil {
		return nil, err
	}
	const key = "security.protocol"
	switch {
	case c.settings == nil:
		return kafka.NewCluster(c.config)
	case c.config.Fetcher == kafka.FetcherDirect, c.config.ConsumerValues(key)[key] == "plaintext":
		return NewCluster(c.settings)
	}
	f := &fallback{refused: make(chan struct{}), config: c.config, onSwitch: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.key = key
	}}
	settings := *c.settings
	settings.Client = append(slices.Clip(settings.Client), kgo.WithHooks(f))
	direct, err := NewCluster(&settings)
	if err != nil {
		return nil, err
	}
	f.direct = direct
	return f, nil
}

// fallback is the direct cluster, unless that fails its TLS or SASL handshake and
// librdkafka's does not. The first look-up that succeeds decides for good.
type fallback struct {
	config   *kafka.Config
	direct   kafka.Cluster
	onSwitch func()
	// refused is closed when a handshake of the direct cluster's has failed.
	refused    chan struct{}
	refuseOnce sync.Once

	// mu guards the rest.
	mu                 sync.Mutex
	librdkafka, chosen kafka.Cluster
	closed             bool
}

// OnBrokerConnect is kgo's hook. It hears of failures up to the end of SASL.
func (f *fallback) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if failure, isNet := errors.AsType[*net.OpError](err); err == nil || isNet && failure.Op == "dial" {
		return
	}
	f.refuseOnce.Do(func() { close(f.refused) })
}

func (f *fallback) wasRefused() bool {
	select {
	case <-f.refused:
		return true
	default:
		return false
	}
}

// decide makes a cluster the chosen one if there is none yet.
func (f *fallback) decide(cluster kafka.Cluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.chosen == nil {
		f.chosen = cluster
		if cluster != f.direct {
			f.onSwitch()
		}
	}
}

func (f *fallback) decided() kafka.Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.chosen
}

func (f *fallback) ensureLibrdkafka() (_ kafka.Cluster, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, kgo.ErrClientClosed
	}
	if f.librdkafka == nil {
		f.librdkafka, err = kafka.NewCluster(f.config)
	}
	return f.librdkafka, err
}

// lookUp puts a question to the chosen cluster, or uses it to choose one.
func lookUp[T any](f *fallback, deadline time.Time, ask func(kafka.Cluster, time.Time) (T, error)) (none T, _ error) {
	if chosen := f.decided(); chosen != nil {
		return ask(chosen, deadline)
	}
	if !f.wasRefused() {
		// The direct cluster may retry until the deadline, so a refusal does not wait for it.
		var answer T
		done := make(chan error, 1)
		go func() {
			done <- kafka.Recovered(func() (err error) {
				answer, err = ask(f.direct, deadline)
				return err
			})
		}()
		select {
		case err := <-done:
			if err == nil {
				f.decide(f.direct)
			}
			if err == nil || !f.wasRefused() {
				return answer, err
			}
		case <-f.refused:
		}
	}
	librdkafka, err := f.ensureLibrdkafka()
	if err != nil {
		return none, err
	}
	answer, err := ask(librdkafka, deadline)
	if err != nil {
		return none, err
	}
	// A broker that was restarting fails handshakes too, which is no reason to be slow for good.
	const secondChance = time.Second
	if _, err := ask(f.direct, time.Now().Add(secondChance)); err == nil {
		f.decide(f.direct)
	}
	f.decide(librdkafka)
	return answer, nil
}

func (f *fallback) TopicNames(deadline time.Time) ([]string, error) {
	return lookUp(f, deadline, kafka.Cluster.TopicNames)
}

func (f *fallback) Describe(names []string, deadline time.Time) ([]kafka.Topic, error) {
	if len(names) == 0 {
		return nil, nil // it needs no connection, so it must not decide
	}
	return lookUp(f, deadline, func(c kafka.Cluster, deadline time.Time) ([]kafka.Topic, error) { return c.Describe(names, deadline) })
}

func (f *fallback) OffsetsAt(partitions []kafka.Partition, millis int64, deadline time.Time) (map[kafka.Partition]int64, error) {
	if len(partitions) == 0 {
		return map[kafka.Partition]int64{}, nil
	}
	return lookUp(f, deadline, func(c kafka.Cluster, deadline time.Time) (map[kafka.Partition]int64, error) {
		return c.OffsetsAt(partitions, millis, deadline)
	})
}

func (f *fallback) DescribeGroup(group string, deadline time.Time) (kafka.GroupDescription, error) {
	return lookUp(f, deadline, func(c kafka.Cluster, deadline time.Time) (kafka.GroupDescription, error) {
		return c.DescribeGroup(group, deadline)
	})
}

func (f *fallback) NewFetcher(listener kafka.Listener) (kafka.Fetcher, error) {
	return f.newFetcher(func(c kafka.Cluster) (kafka.Fetcher, error) { return c.NewFetcher(listener) })
}

func (f *fallback) NewBoundedFetcher() (kafka.Fetcher, error) {
	return f.newFetcher(kafka.Cluster.NewBoundedFetcher)
}

func (f *fallback) Close() {
	f.mu.Lock()
	f.closed = true
	librdkafka := f.librdkafka
	f.mu.Unlock()
	f.direct.Close()
	if librdkafka != nil {
		librdkafka.Close()
	}
}
