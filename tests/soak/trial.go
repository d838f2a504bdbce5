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
	backlogSize     = 2000
	// downtime is long enough for every partition to grow while the group is stopped.
	downtime    = 300 * time.Millisecond
	refusalTime = 2 * time.Second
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
	fetcher  string
	sabotage bool

	started, running []*process
	log              *history // the topic's latest
	deleted          moment   // when the deletion of the topic began
	upsets           []period
	notices          map[string]int
}

func (t *trial) outputTopic() string { return either(t.pipeline, t.name+"-out", "") }

// acknowledged counts the messages of all the logs.
func (t *trial) acknowledged() int64 { return t.log.first + t.log.acknowledged }

// run fills in the histories. With an error, that is as much of them as there was.
func (t *trial) run(quota int64) error {
	t.log = &history{}
	l := load{perBeat: quota/beats + 1, quota: quota}
	faults := t.faults
	err := t.prepare()
	if i := slices.Index(faults, recreate); i >= 0 && err == nil {
		l.quota = (quota + 1) / 2
		err = t.runLog(l, faults[:i], t.deleteTopic)
		if err == nil {
			err = t.admin.createTopic(t.name, firstPartitions)
		}
		// A new log that soon outgrows the old one shows no offset to be out of range.
		l.first, l.burst = t.acknowledged(), t.log.messages()*5/4
		t.log, faults = &history{replaces: t.log, created: t.deleted, first: l.first}, faults[i+1:]
	}
	if err == nil {
		err = t.runLog(l, faults, t.closeAll)
	}
	return errors.Join(err, t.closeAll(), t.collect())
}

// prepare creates the topics and starts the first consumers.
func (t *trial) prepare() error {
	err := t.admin.createTopic(t.name, firstPartitions)
	if err == nil && t.pipeline {
		err = t.admin.createTopic(t.outputTopic(), 1)
	}
	if err == nil && t.fromEnd {
		err = t.publishBacklog()
	}
	if err == nil {
		err = t.joinUpTo(firstConsumers)
	}
	if err == nil && t.fromEnd {
		// The topic is idle, so only a start that is stored at once passes this.
		err = t.admin.awaitCommitted(t.name, backlogSize)
	}
	return err
}

func (t *trial) publishBacklog() error {
	calm := make(chan struct{})
	close(calm)
	_, err := produce(t.cluster.Addr(), t.name, load{first: -backlogSize, perBeat: backlogSize, quota: backlogSize}, calm)
	if err == nil {
		t.log.backlog, err = t.admin.ends(t.name)
	}
	return err
}

// runLog publishes to the latest log during some faults, and calls end once the
// group has committed all of it.
func (t *trial) runLog(l load, faults []fault, end func() error) error {
	var producing, watching sync.WaitGroup
	var produceErr error
	calm, ended := make(chan struct{}), make(chan struct{})
	producing.Go(func() { t.log.acknowledged, produceErr = produce(t.cluster.Addr(), t.name, l, calm) })
	watching.Go(func() { t.log.commits = t.admin.watchCommits(t.name, ended) })
	defer watching.Wait()
	defer close(ended)

	err := t.follow(faults)
	close(calm)
	producing.Wait()
	if err = errors.Join(err, produceErr); err != nil {
		return err
	}
	if err := t.admin.awaitCommitted(t.name, t.log.messages()); err != nil {
		return err
	}
	return end()
}

func (t *trial) deleteTopic() error {
	t.deleted = now()
	return t.admin.deleteTopic(t.name)
}

// collect reads what the consumers logged and published, once they have ended.
func (t *trial) collect() (err error) {
	var outputs []run
	if t.pipeline {
		outputs, err = t.admin.readOutputs(t.outputTopic())
	}
	for h := t.log; h != nil; h = h.replaces {
		h.upsets, h.pipeline, h.outputs = t.upsets, t.pipeline, outputs
	}
	for _, p := range t.started {
		l, readErr := p.life(t.notices)
		t.log.addConsumer(l)
		err = errors.Join(err, readErr)
	}
	return err
}

func (t *trial) follow(faults []fault) error {
	if err := t.admin.awaitProgress(t.name); err != nil {
		return err
	}
	for _, f := range faults {
		time.Sleep(t.pause(t.random))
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
	case restart:
		return t.restart()
	case killConsumer:
		return t.remove((*process).kill)
	case addPartitions:
		return t.admin.addPartitions(t.name, 1+t.random.IntN(2))
	}
	from := now()
	defer func() { t.upsets = append(t.upsets, period{from, now() + aftermath}) }()
	switch f {
	case refuseCommits:
		return t.refuseCommits()
	case stall:
		return t.stall()
	}
	return t.restartBroker(f)
}

func (t *trial) join() error {
	cfg := map[string]string{"bootstrap.servers": t.cluster.Addr(), "group.id": t.name, keyRefresh: refreshMillis, "qkafka.fetcher": t.fetcher}
	maps.Copy(cfg, t.protocol.cfg)
	if t.pipeline {
		cfg["linger.ms"] = lingerMillis
	}
	path := filepath.Join(t.folder, fmt.Sprint("consumer", len(t.started)))
	p, err := startConsumer(orders{
		Cfg: cfg, Topic: t.name, Seed: t.random.Uint64(), Sabotage: t.sabotage,
		Start: either(t.fromEnd, "end", "stored"), Output: t.outputTopic(),
	}, path)
	if err == nil {
		t.started, t.running = append(t.started, p), append(t.running, p)
	}
	return err
}

func (t *trial) joinUpTo(count int) (err error) {
	for err == nil && len(t.running) < count {
		err = t.join()
	}
	return err
}

func (t *trial) closeAll() (err error) {
	for _, p := range t.running {
		err = errors.Join(err, p.close())
	}
	t.running = nil
	return err
}

// restart leaves the group empty while messages keep coming.
func (t *trial) restart() error {
	if err := t.closeAll(); err != nil {
		return err
	}
	time.Sleep(downtime)
	return t.joinUpTo(firstConsumers)
}

// stall stops the eldest consumer until the others have overtaken it in every
// partition, which they cannot do before its session ends.
func (t *trial) stall() error {
	overtake := func() error { return t.admin.awaitProgress(t.name) }
	if err := errors.Join(t.joinUpTo(firstConsumers), overtake()); err != nil {
		return err
	}
	return t.running[0].stallDuring(overtake)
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
	if err := t.admin.awaitProgress(t.name); err != nil {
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
