package handle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

var errReconnectInside = errors.New("an alias cannot reconnect inside a target or a transaction")

// ReconnectWith is Reconnect for a host, with cfg as a dictionary. outputs is that of
// the target or transaction that the calling thread is in, or nil.
func (a *Alias) ReconnectWith(cfg table.Value, outputs *Outputs) error {
	if outputs != nil {
		return errReconnectInside
	}
	changes, err := parseCfg(cfg)
	if err != nil {
		return err
	}
	return a.Reconnect(changes)
}

// Reconnect replaces the alias's clients with ones made from its cfg and these changes, in
// which an empty value removes a key. Subscriptions, positions and queued messages carry over.
// After an error the alias is as it was. A target must not call it.
func (a *Alias) Reconnect(changes map[string]string) error {
	a.reconnecting.Lock()
	defer a.reconnecting.Unlock()
	if a.isClosed() {
		return ErrClosed
	}
	if _, subscriber := a.clients(); subscriber != nil && !subscriber.AwaitIdle() {
		return errReconnectInside
	}
	next, err := checkCfg(mergeCfg(a.cfg.given, changes))
	if err != nil {
		return err
	}
	if err := cmp.Or(a.config.CheckSuccessor(next.config), a.Registry.CheckSuccessor(next.registry, changes)); err != nil {
		return err
	}
	if err := a.checkLogin(next.config); err != nil {
		return err
	}
	cluster, err := next.choice.NewCluster()
	if err != nil {
		return err
	}
	// This also lets the choice of fetcher settle.
	_, err = cluster.TopicNames(a.deadline())
	if err == nil {
		err = a.replaceClients(next, cluster)
	}
	if err != nil {
		kafka.Within(time.Second, &a.events, cluster.Close)
	}
	return err
}

func (a *Alias) isClosed() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.closed
}

// checkLogin refuses a cfg that cannot log in, or that leads to another cluster.
func (a *Alias) checkLogin(config *kafka.Config) error {
	id, err := kafka.LogIn(config, a.deadline())
	if err != nil {
		return fmt.Errorf("the new cfg cannot log in, so the alias keeps the old one: %w", err)
	}
	// With neither client there are no positions and no queued messages.
	publisher, subscriber := a.clients()
	if a.clusterID == "" && subscriber != nil {
		a.clusterID = subscriber.ClusterID()
	}
	if a.clusterID == "" && publisher != nil {
		a.clusterID = publisher.ClusterID()
	}
	if a.clusterID != "" && id != a.clusterID {
		return fmt.Errorf("the new cfg leads to another cluster, %s, and the alias's positions are in %s; open another alias", id, a.clusterID)
	}
	a.clusterID = id
	return nil
}

// replaceClients makes every new client before it gives up an old one.
func (a *Alias) replaceClients(next *checkedCfg, cluster kafka.Cluster) error {
	a.mu.Lock()
	publisher, subscriber, oldCluster, idle := a.publisher, a.subscriber, a.cluster, a.idle
	producer, consumers, err := a.newClients(publisher, subscriber, next.config, cluster)
	if err == nil {
		a.cfg, a.cluster, a.idle, a.reusable = next, cluster, nil, map[kafka.Fetcher]bool{}
	}
	a.mu.Unlock()
	if err != nil {
		return err
	}
	a.Registry.Adopt(next.registry)
	// The producers go first, since the subscriber's last commit waits for what they hold.
	if publisher != nil {
		publisher.Replace(producer)
	}
	if a.transactor != nil {
		a.transactor.Reconnect(next.config, a.deadline())
	}
	if subscriber != nil {
		subscriber.Replace(consumers)
	}
	if oldCluster != nil {
		go kafka.Guard(&a.events, func() { a.retire(oldCluster, idle) })
	}
	return nil
}

func (a *Alias) newClients(publisher *pub.Publisher, subscriber *sub.Subscriber, config *kafka.Config, cluster kafka.Cluster) (producer *kafka.Producer, consumers *sub.Clients, err error) {
	if subscriber != nil {
		consumers, err = subscriber.NewClients(config, cluster)
	}
	if publisher != nil && err == nil {
		producer, err = publisher.NewProducer(config)
	}
	if consumers != nil && err != nil {
		go kafka.Guard(&a.events, consumers.Close)
	}
	return producer, consumers, err
}

// retire closes a cluster that has been replaced, once the calls and reads that began on it have ended.
func (a *Alias) retire(cluster kafka.Cluster, idle []kafka.Fetcher) {
	const pause = 50 * time.Millisecond
	for _, fetcher := range idle {
		fetcher.Close()
	}
	for end := a.deadline(); time.Now().Before(end) && !a.isClosed(); {
		time.Sleep(pause)
	}
	a.mu.Lock()
	reads := slices.Collect(maps.Keys(a.reads))
	for slices.ContainsFunc(reads, func(r *Read) bool { return a.reads[r] }) {
		a.mu.Unlock()
		time.Sleep(pause)
		a.mu.Lock()
	}
	a.mu.Unlock()
	cluster.Close()
}

// mergeCfg returns cfg with changes, which may spell a key in another way.
func mergeCfg(cfg, changes map[string]string) map[string]string {
	canonical := func(key string) string { return kafka.CanonicalKey(registry.CanonicalKey(key)) }
	merged := maps.Clone(cfg)
	for changed := range changes {
		maps.DeleteFunc(merged, func(key, _ string) bool { return canonical(key) == canonical(changed) })
	}
	for key, value := range changes {
		if value != "" || !IsKey(key) { // an unknown key stays, to be refused
			merged[key] = value
		}
	}
	return merged
}
