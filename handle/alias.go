// Package handle holds aliases: a checked cfg, the clients made from it on first
// use, and the events waiting for the host. Every host goes through it, and it
// never calls a host: the host asks for what is ready.
package handle

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// ErrClosed is the error of any call on an alias that is not open.
var ErrClosed = errors.New("the alias is closed")

// DefaultTimeout is how long a call waits for a broker that does not answer.
const DefaultTimeout = 5 * time.Second

// Alias is one open cfg. Any goroutine may call it.
type Alias struct {
	Name string
	// Registry is nil unless cfg names a schema registry.
	Registry *registry.Client
	config   *kafka.Config
	timeout  atomic.Int64
	events   events

	mu         sync.Mutex
	publisher  *pub.Publisher
	subscriber *sub.Subscriber
	cluster    kafka.Cluster
	// idle are the fetchers that no read is using.
	idle   []kafka.Fetcher
	reads  map[*Read]bool
	closed bool

	closing  sync.Once
	closeErr error
}

// Open checks cfg, a dictionary of librdkafka's keys to their values, and
// connects to nothing. wake is called, from any goroutine, when Next may have
// something, and not again until Begin has been.
func Open(name string, cfg table.Value, wake func()) (*Alias, error) {
	settings, err := parseCfg(cfg)
	if err != nil {
		return nil, err
	}
	schemas, err := registry.Take(settings)
	if err != nil {
		return nil, err
	}
	config, err := kafka.NewConfig(settings)
	if err != nil {
		return nil, err
	}
	a := &Alias{Name: name, Registry: schemas, config: config, reads: map[*Read]bool{}}
	a.events.wake = wake
	a.SetTimeout(DefaultTimeout)
	return a, nil
}

func parseCfg(cfg table.Value) (map[string]string, error) {
	keys, values, ok := option.Entries(cfg)
	if !ok {
		return nil, table.TypeErrorf("cfg must be a dictionary of librdkafka's keys to symbols or strings, got %s", table.Describe(cfg))
	}
	settings := map[string]string{}
	for i, key := range keys {
		text, ok := table.Text(values[i])
		if n, whole := table.Whole(values[i]); whole {
			text, ok = strconv.FormatInt(n, 10), true
		} else if atom, _ := values[i].(table.Atom); atom.Type == table.Bool {
			text, ok = strconv.FormatBool(atom.Int() != 0), true
		}
		if !ok {
			return nil, fmt.Errorf("cfg %s: want a symbol or a string, got %s", key, table.Describe(values[i]))
		}
		if earlier, twice := settings[key]; twice && earlier != text {
			return nil, fmt.Errorf("cfg %s: given twice, with different values", key)
		}
		settings[key] = text
	}
	return settings, nil
}

// HasGroup reports whether cfg has a group.id.
func (a *Alias) HasGroup() bool { return a.config.Group != "" }

// SetTimeout sets how long calls wait for the broker, those in progress too.
func (a *Alias) SetTimeout(timeout time.Duration) { a.timeout.Store(int64(timeout)) }

// Timeout returns how long calls wait for the broker.
func (a *Alias) Timeout() time.Duration { return time.Duration(a.timeout.Load()) }

// lazily returns what is in slot, making it first if need be.
func lazily[T comparable](a *Alias, slot *T, create func() (T, error)) (none T, _ error) {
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

func (a *Alias) producing() (*pub.Publisher, error) {
	return lazily(a, &a.publisher, func() (*pub.Publisher, error) { return pub.New(a.config, &a.events, a.Timeout) })
}

func (a *Alias) consuming() (*sub.Subscriber, error) {
	cluster, err := a.lookingUp()
	if err != nil {
		return nil, err
	}
	return lazily(a, &a.subscriber, func() (*sub.Subscriber, error) { return sub.New(a.config, cluster, subscriberHost{&a.events, a}) })
}

func (a *Alias) lookingUp() (kafka.Cluster, error) {
	return lazily(a, &a.cluster, func() (kafka.Cluster, error) { return kafka.NewCluster(a.config) })
}

// clients returns those that have been made.
func (a *Alias) clients() (*pub.Publisher, *sub.Subscriber) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.publisher, a.subscriber
}

// Close delivers what is queued, commits what targets have accepted and frees
// the clients. It says what it could not do, and the alias is closed either way.
// A batch that is still running is not committed: a host that means it to be
// calls Finish first. Later calls wait for the first and give its result.
func (a *Alias) Close() error {
	a.closing.Do(func() {
		a.mu.Lock()
		a.closed = true
		publisher, subscriber, reads := a.publisher, a.subscriber, slices.Collect(maps.Keys(a.reads))
		a.mu.Unlock()

		// Side by side, so that a broker that is down costs one timeout.
		var group sync.WaitGroup
		var pubErr, subErr error
		guarded := func(work func()) { group.Go(func() { kafka.Guard(&a.events, work) }) }
		if publisher != nil {
			guarded(func() { pubErr = publisher.Close() })
		}
		if subscriber != nil {
			guarded(func() { subErr = subscriber.Close() })
		}
		deadline := time.Now().Add(a.Timeout())
		kafka.Within(a.Timeout(), &a.events, func() { a.closeReads(reads) })
		group.Wait()
		// The subscriber needs the cluster to its end. A look-up that gets no answer must not hold up the host.
		if a.cluster != nil {
			kafka.Within(min(max(time.Until(deadline), 0), time.Second), &a.events, a.cluster.Close)
		}
		a.events.silence()
		a.closeErr = errors.Join(pubErr, subErr)
	})
	return a.closeErr
}

// NoConnections returns the table that Describe adds to, with no rows.
func NoConnections() *table.Table {
	return table.New("sCsbbjjj", "alias", "brokers", "group", "consumer", "producer", "queued", "undelivered", "dropped")
}

// Describe adds the alias's row to a table of connections. It shows no other
// part of cfg, which may hold secrets.
func (a *Alias) Describe(rows *table.Table) {
	publisher, subscriber := a.clients()
	var queued, kept, dropped int64
	if publisher != nil {
		queued, kept, dropped = publisher.Counts()
	}
	rows.AppendRow(a.Name, a.config.Brokers, a.config.Group, subscriber != nil, publisher != nil, queued, kept, dropped)
}
