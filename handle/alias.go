package handle

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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

// Alias is a cfg and the Kafka clients made from it. Any goroutine may call it,
// but only one at a time may take its events.
type Alias struct {
	Name string
	// Registry is nil unless cfg names a schema registry.
	Registry *registry.Client
	// config is the cfg of the open, for the limits that Reconnect keeps. Clients are made from cfg.
	config  *kafka.Config
	timeout atomic.Int64
	events  events
	// transactor is nil unless cfg has a transactional.id.
	transactor *pub.Transactor
	open       openTransactions

	// reconnecting is held by Reconnect and Close. It guards clusterID, which is "" until Reconnect needs it.
	reconnecting sync.Mutex
	clusterID    string

	// mu guards the fields down to closed.
	mu         sync.Mutex
	cfg        *checkedCfg
	publisher  *pub.Publisher
	subscriber *sub.Subscriber
	cluster    kafka.Cluster
	// idle are the fetchers that no read is using.
	idle []kafka.Fetcher
	// reusable has the bounded fetchers that were made from the present cluster.
	reusable map[kafka.Fetcher]bool
	reads    map[*Read]bool
	closed   bool

	closing  sync.Once
	closeErr error
}

// New returns an alias for cfg, which maps librdkafka's and the schema registry's
// keys to values. It checks cfg, and connects only when a call needs to.
func New(name string, cfg map[string]string) (*Alias, error) {
	return newAlias(name, cfg, func() {})
}

// Open is New for a host that has its own event loop, with cfg as a dictionary.
// wake is called, from any goroutine, when Next may have an event. It is not
// called again until the host calls Begin.
func Open(name string, cfg table.Value, wake func()) (*Alias, error) {
	settings, err := parseCfg(cfg)
	if err != nil {
		return nil, err
	}
	return newAlias(name, settings, wake)
}

func newAlias(name string, settings map[string]string, wake func()) (*Alias, error) {
	cfg, err := checkCfg(settings)
	if err != nil {
		return nil, err
	}
	config := cfg.config
	a := &Alias{Name: name, Registry: cfg.registry, config: config, cfg: cfg, reads: map[*Read]bool{}, reusable: map[kafka.Fetcher]bool{}}
	a.events.wake, a.events.ready = wake, make(chan struct{}, 1)
	if config.HasTransactions {
		a.transactor = pub.NewTransactor(config, &a.events)
	}
	a.SetTimeout(DefaultTimeout)
	return a, nil
}

// HasGroup reports whether cfg has a group.id.
func (a *Alias) HasGroup() bool { return a.config.Group != "" }

// ResetsToEnd reports whether auto.offset.reset starts a topic with no commits at its end.
func (a *Alias) ResetsToEnd() bool { return a.config.Reset == kafka.ResetLatest }

// SetTimeout sets how long calls wait for the broker, those in progress too.
func (a *Alias) SetTimeout(timeout time.Duration) { a.timeout.Store(int64(timeout)) }

// Timeout returns how long calls wait for the broker.
func (a *Alias) Timeout() time.Duration { return time.Duration(a.timeout.Load()) }

func (a *Alias) deadline() time.Time { return time.Now().Add(a.Timeout()) }

// Close delivers what is queued, commits what targets have accepted and frees
// the clients. It returns what failed, and the alias is closed either way.
// An unfinished batch is not committed, so call Finish first. Later calls of
// Close wait for the first and return its result.
func (a *Alias) Close() error {
	a.closing.Do(func() {
		a.reconnecting.Lock()
		a.mu.Lock()
		a.closed = true
		publisher, subscriber, reads := a.publisher, a.subscriber, slices.Collect(maps.Keys(a.reads))
		a.mu.Unlock()
		a.reconnecting.Unlock()

		// The clients close concurrently, so that a broker that is down costs one timeout.
		var group sync.WaitGroup
		var pubErr, subErr error
		guarded := func(work func()) { group.Go(func() { kafka.Guard(&a.events, work) }) }
		if publisher != nil {
			guarded(func() { pubErr = publisher.Close() })
		}
		if subscriber != nil {
			guarded(func() { subErr = subscriber.Close() })
		}
		deadline := a.deadline()
		kafka.Within(a.Timeout(), &a.events, func() { a.closeReads(reads) })
		group.Wait()
		if a.transactor != nil { // after the subscriber, whose last batches it commits
			kafka.Within(min(max(time.Until(deadline), 10*time.Millisecond), time.Second), &a.events, a.transactor.Close)
		}
		// The cluster closes last, since the subscriber uses it. An unanswered request must not block the host.
		if a.cluster != nil {
			kafka.Within(min(max(time.Until(deadline), 0), time.Second), &a.events, a.cluster.Close)
		}
		a.events.stopWaking()
		a.closeErr = errors.Join(pubErr, subErr)
	})
	return a.closeErr
}

// NoConnections returns the table that Describe adds to, with no rows.
func NoConnections() *table.Table {
	return table.New("sCsbbjjjss", "alias", "brokers", "group", "consumer", "producer", "queued", "undelivered", "dropped", "fetcher", "fetcherkey")
}

// Describe adds the alias's row to a table of connections. It shows no other
// part of cfg, which may hold secrets.
func (a *Alias) Describe(rows *table.Table) {
	publisher, subscriber := a.clients()
	var queued, kept, dropped int64
	if publisher != nil {
		queued, kept, dropped = publisher.Counts()
	}
	cfg := a.currentCfg()
	fetcher, key := cfg.choice.Fetcher()
	rows.AppendRow(a.Name, cfg.config.Brokers, a.config.Group, subscriber != nil, publisher != nil, queued, kept, dropped, fetcher, key)
}
