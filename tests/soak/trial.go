package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/qkafka/qkafka/tests/cluster"
)

const (
	firstPartitions = 4
	firstConsumers  = 2
	refusalTime     = 2 * time.Second
	// aftermath is how long after a fault a session that it broke may be found lost.
	aftermath = 10 * time.Second
)

// trial is one seed's run.
type trial struct {
	schedule
	cluster  *cluster.Cluster
	admin    admin
	random   *rand.Rand
	name     string // of both its topic and its group
	folder   string
	sabotage bool

	started, running []*process
	history          history
	notices          map[string]int
}

// run fills in the history. With an error, that is as much of it as there was.
func (t *trial) run(quota int64) error {
	if err := t.admin.createTopic(t.name, firstPartitions); err != nil {
		return err
	}
	var producing, watching sync.WaitGroup
	var produceErr error
	calm, closed := make(chan struct{}), make(chan struct{})
	producing.Go(func() { t.history.acknowledged, produceErr = produce(t.cluster.Addr(), t.name, quota, calm) })
	watching.Go(func() { t.history.commits = t.admin.watchCommits(t.name, closed) })

	err := t.followSchedule()
	close(calm)
	producing.Wait()
	if err = errors.Join(err, produceErr); err == nil {
		_, err = t.admin.awaitCommitted(t.name, t.history.acknowledged)
	}
	for _, p := range t.running {
		err = errors.Join(err, p.close())
	}
	close(closed)
	watching.Wait()
	for _, p := range t.started {
		l, readErr := p.life(t.notices)
		t.history.consumers, err = append(t.history.consumers, l), errors.Join(err, readErr)
	}
	return err
}

func (t *trial) followSchedule() error {
	for range firstConsumers {
		if err := t.join(); err != nil {
			return err
		}
	}
	if err := t.admin.awaitNewCommit(t.name); err != nil {
		return err
	}
	for _, f := range t.faults {
		time.Sleep(pause(t.random))
		if err := t.inflict(f); err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
	}
	return nil
}

func (t *trial) inflict(f fault) error {
	switch f {
	case join:
		return t.join()
	case leave:
		return t.remove((*process).close)
	case killConsumer:
		return t.remove((*process).kill)
	case addPartitions:
		return t.admin.addPartitions(t.name, 1+t.random.IntN(2))
	}
	from := now()
	defer func() { t.history.upsets = append(t.history.upsets, period{from, now() + aftermath}) }()
	if f == refuseCommits {
		return t.refuseCommits()
	}
	return t.restartBroker(f)
}

func (t *trial) join() error {
	cfg := map[string]string{"bootstrap.servers": t.cluster.Addr(), "group.id": t.name, keyRefresh: refreshMillis}
	maps.Copy(cfg, t.protocol.cfg)
	path := filepath.Join(t.folder, fmt.Sprint("consumer", len(t.started)))
	p, err := startConsumer(orders{cfg, t.name, t.random.Uint64(), t.sabotage}, path)
	if err == nil {
		t.started, t.running = append(t.started, p), append(t.running, p)
	}
	return err
}

// remove ends a consumer, and replaces it if it was the last.
func (t *trial) remove(end func(*process) error) error {
	// The elder half have had time to be given partitions.
	i := t.random.IntN(len(t.running)/2 + 1)
	p := t.running[i]
	t.running = slices.Delete(t.running, i, i+1)
	if err := end(p); err != nil || len(t.running) > 0 {
		return err
	}
	return t.join()
}

// refuseCommits has a consumer join meanwhile, so that uncommitted rows change hands.
func (t *trial) refuseCommits() error {
	// A group that is still rebalancing has no commits to refuse.
	if err := t.admin.awaitNewCommit(t.name); err != nil {
		return err
	}
	err := t.admin.refuseCommits(true)
	time.Sleep(refusalTime / 2)
	err = errors.Join(err, t.join())
	time.Sleep(refusalTime / 2)
	return errors.Join(err, t.admin.refuseCommits(false))
}

func (t *trial) restartBroker(f fault) error {
	node, err := t.admin.coordinator(t.name)
	if err != nil {
		return err
	}
	if f == killBroker || f == stopBroker {
		node = (node + 1 + t.random.IntN(brokerCount-1)) % brokerCount
	}
	end := t.cluster.Stop
	if f == killBroker || f == killCoordinator {
		end = t.cluster.Kill
	}
	end(node)
	if err := t.cluster.Restart(node); err != nil {
		return err
	}
	return t.admin.awaitReplicas(t.name, offsetsTopic)
}
