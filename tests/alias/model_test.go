package alias

// A model-based test: random user calls and faults, checked against the account
// that model_account_test.go keeps of every record.

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

const (
	modelSeeds     = 24
	modelSteps     = 30
	seedsAtOnce    = 8
	mostMembers    = 3
	mostPartitions = 4
	// settleTime bounds the wait after a step. The next step then races with what is left.
	settleTime = 300 * time.Millisecond
	// topicIDLife is how long an alias trusts a topic id. Messages of a new log
	// that come sooner may be delivered before its gap, and then again.
	topicIDLife = 300 * time.Millisecond
)

// TestEveryRecordIsAccountedFor runs further seeds for $QKAFKA_MODEL_TIME. A seed
// fixes the steps but not their timing; run one with -run 'AccountedFor/seed_7$'.
func TestEveryRecordIsAccountedFor(t *testing.T) {
	end := time.Now()
	if text := os.Getenv("QKAFKA_MODEL_TIME"); text != "" {
		extra, err := time.ParseDuration(text)
		require.NoError(t, err, "QKAFKA_MODEL_TIME")
		end = end.Add(extra)
	}
	var last atomic.Uint64
	var workers sync.WaitGroup
	for range seedsAtOnce {
		workers.Go(func() {
			for seed := last.Add(1); seed <= modelSeeds || time.Now().Before(end); seed = last.Add(1) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newModel(t, seed).run() })
			}
		})
	}
	workers.Wait()
}

// model is one seed's topic, its readers, and the account of its messages.
type model struct {
	*scene
	account
	random  *rand.Rand
	history []string
	members []*member
	opened  int

	protocol string
	// grouped is false where a lone reader restarts from its checkpoint.
	grouped bool
	// fromEnd seeds subscribe with start end. They never recreate the topic,
	// since that deletes the commits which outrank start.
	fromEnd bool
}

func newModel(t *testing.T, seed uint64) *model {
	b, random := broker.Start(t), rand.New(rand.NewPCG(seed, 0))
	partitions := 1 + random.IntN(2)
	m := &model{scene: &scene{b, t, b.Topic(partitions), b.Group()}, random: random, grouped: seed%4 != 0, fromEnd: seed%4 == 1}
	m.protocol = pick(random, slices.Sorted(maps.Keys(protocols))...)
	m.account = account{letters: b.Topic(1), byValue: map[string]*message{}, log: make([][]*message, partitions)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, %s, grouped %v, from the end %v:\n%s", seed, m.protocol, m.grouped, m.fromEnd, strings.Join(m.history, "\n"))
		}
	})
	return m
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (m *model) note(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
}

var modelActions = []struct {
	weight int
	do     func(*model, *member)
}{
	{4, (*model).produce},
	{6, (*model).failThenSubscribe},
	{2, (*model).failThenTighten},
	{2, (*model).failBatch},
	{2, (*model).subscribeInsideTarget},
	{3, (*model).subscribeAgain},
	{1, (*model).unsubscribe},
	{2, (*model).resume},
	{2, (*model).skip},
	{1, (*model).seekBeginning},
	{1, (*model).seekEnd},
	{1, (*model).reopen},
	{1, (*model).join},
	{1, (*model).leave},
	{1, (*model).addPartition},
	{1, (*model).recreate},
}

func (m *model) run() {
	var actions []func(*model, *member)
	for _, action := range modelActions {
		actions = append(actions, slices.Repeat([]func(*model, *member){action.do}, action.weight)...)
	}
	first := m.open(randomPlan(m.random), nil)
	first.awaitCaughtUp()
	if m.fromEnd {
		first.await("the end to be stored", func() bool { return len(m.committed()) == len(m.log) })
	}
	for range modelSteps {
		pick(m.random, actions...)(m, pick(m.random, m.members...))
		if m.random.IntN(4) > 0 {
			m.settle()
		}
		m.checkCommits()
	}
	m.drain()
}

// work does the members' work until a condition holds, and reports whether it did in time.
func (m *model) work(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for _, who := range m.members {
			if len(who.Woken) > 0 {
				<-who.Woken
				m.round(who)
			}
		}
		if done() {
			return true
		}
	}
	return false
}

func (m *model) settle() {
	m.work(settleTime, func() bool {
		return m.firstOwed() == nil || !slices.ContainsFunc(m.members, func(who *member) bool { return who.subscribed && !who.isHeld() })
	})
}

// drain removes every obstacle, after which all that is owed must arrive.
func (m *model) drain() {
	for _, who := range m.members {
		who.fails, who.inside, who.plan.rejects = false, nil, "dead_letter"
		m.subscribe(who, who.plan)
	}
	// A new message in each partition shows that none of them is stuck.
	for p := range m.log {
		m.produceTo(p, 1)
	}
	if !m.work(patience, func() bool { return m.firstOwed() == nil }) {
		m.t.Fatalf("%s never arrived", m.firstOwed())
	}
	ends := map[int32]int64{}
	for p, messages := range m.log {
		ends[int32(p)] = int64(len(messages))
	}
	if m.grouped && !m.work(patience, func() bool { return maps.Equal(ends, m.CommittedInThisLog(m.group, m.topic)) }) {
		m.t.Fatalf("committed %v of %v", m.committed(), ends)
	}
}

func (m *model) produce(*member) {
	m.produceTo(m.random.IntN(len(m.log)), 1+m.random.IntN(6))
}

func (m *model) produceTo(partition, count int) {
	var values []string
	for range count {
		values = append(values, m.newMessage(m.random, partition).value)
	}
	m.note("produce to %d from offset %d: %s", partition, len(m.log[partition])-count, strings.Join(values, " "))
	m.Produce(m.topic, int32(partition), values...)
}

func (m *model) failBatch(who *member) {
	who.fails, who.failsLast = true, m.random.IntN(4) > 0
	m.note("%s will fail its next batch", who)
	m.produce(who)
}

func (m *model) failThenSubscribe(who *member) {
	m.failBatch(who)
	m.settle()
	m.subscribeAgain(who)
}

// failThenTighten rejects more of a held batch than its first attempt did.
func (m *model) failThenTighten(who *member) {
	p := who.plan
	p.whole, p.perWake, p.rejects = false, 1000, pick(m.random, "dead_letter", "dead_letter", "store_rejects")
	m.subscribe(who, p)
	m.settle()
	who.fails = true
	m.note("%s will fail its next batch", who)
	m.produceTo(m.random.IntN(len(m.log)), 12) // enough to hold messages of each kind
	m.settle()
	p.whole = true
	m.subscribe(who, p)
}

func (m *model) subscribeAgain(who *member) { m.subscribe(who, who.plan.changed(m.random)) }

func (m *model) subscribeInsideTarget(who *member) {
	next := who.plan.changed(m.random)
	who.inside, who.fails = &next, m.random.IntN(3) > 0
	m.note("%s will subscribe inside its next batch; fails: %v", who, who.fails)
	m.produce(who)
}

func (m *model) unsubscribe(who *member) {
	m.note("%s unsubscribes", who)
	who.Unsubscribe(m.topic)
	who.subscribed, who.held = false, false
}

func (m *model) resume(who *member) {
	err := who.Resume(m.topic)
	m.note("%s resumes: %v", who, err)
	require.Equal(m.t, who.subscribed, err == nil, "resume: %v", err)
	who.held = false
}

func (m *model) skip(who *member) {
	err := who.Skip(m.topic)
	m.note("%s skips: %v", who, err)
	if err == nil {
		who.held = false
		who.skips++
	}
}

// seek returns the partitions that the member had before the call, and after.
func (m *model) seek(who *member, to string) (before, after []int32) {
	before = who.partitions()
	if len(before) == 0 { // the call would wait for one
		return nil, nil
	}
	err := who.Seek(m.t.Context(), m.topic, table.String(to))
	after = who.partitions()
	m.note("%s seeks to %s in %v: %v", who, to, after, err)
	if err != nil {
		return nil, nil
	}
	who.held = false
	clear(who.next)
	return before, after
}

func (m *model) seekBeginning(who *member) {
	_, rebalances := who.Assignment()
	_, moved := m.seek(who, "beginning")
	m.mayRepeat = m.mayRepeat || len(m.members) > 1
	// Among several members, a rebalance may take the partition before the seek is committed.
	if _, now := who.Assignment(); now == rebalances && len(m.members) == 1 {
		m.eachMessageOf(moved, (*message).oweAgain)
	}
}

func (m *model) seekEnd(who *member) {
	_, rebalances := who.Assignment()
	before, after := m.seek(who, "end")
	moved := append(before, after...)
	// During a rebalance the seek moves whichever partitions the member gets.
	if _, now := who.Assignment(); before != nil && (now != rebalances || len(after) == 0) {
		for p := range m.log {
			moved = append(moved, int32(p))
		}
	}
	m.eachMessageOf(moved, (*message).settle)
}

func (m *model) close(who *member) {
	err := who.Close()
	m.note("%s closes: %v", who, err)
	if err != nil {
		// The user is told that the last commit failed, and a rewind may be lost with it.
		m.forgiveRewinds()
	}
	m.members = slices.DeleteFunc(m.members, func(other *member) bool { return other == who })
}

func (m *model) reopen(who *member) {
	var start table.Value
	if !m.grouped {
		if !who.subscribed {
			m.subscribe(who, who.plan)
		}
		require.True(m.t, m.work(patience, func() bool { return len(who.partitions()) > 0 }), "%s has no partitions", who)
		checkpoint, err := who.Checkpoint(m.t.Context())
		if err != nil {
			require.ErrorContains(m.t, err, "some routes have taken a batch")
			return
		}
		m.note("checkpoint %v at %v", longs(checkpoint, "partition"), longs(checkpoint, "offset"))
		start = checkpoint
	}
	m.close(who)
	m.open(who.plan, start)
}

func (m *model) join(who *member) {
	if m.grouped && len(m.members) < mostMembers {
		m.open(who.plan.changed(m.random), nil)
	}
}

func (m *model) leave(who *member) {
	if len(m.members) > 1 {
		m.close(who)
	}
}

func (m *model) addPartition(*member) {
	if len(m.log) < mostPartitions {
		m.log = append(m.log, nil)
		m.note("add a partition")
		m.AddPartitions(m.topic, len(m.log))
		m.produceTo(len(m.log)-1, 2)
	}
}

func (m *model) recreate(*member) {
	if m.fromEnd {
		return
	}
	partitions := 1 + m.random.IntN(mostPartitions-1)
	m.note("recreate with %d partitions", partitions)
	m.Recreate(m.topic, partitions)
	m.log = make([][]*message, partitions)
	m.generation++
	m.work(topicIDLife, func() bool { return false })
	m.produceTo(0, 1+m.random.IntN(20))
}
