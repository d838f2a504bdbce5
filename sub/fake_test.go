package sub

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

const (
	testLease = 10 * time.Second
	firstLog  = "first"
)

// fake stands for the cluster, its fetcher, the group and the host. Every topic has
// two partitions. Tests run in a synctest bubble, where time passes only when they sleep.
type fake struct {
	*Subscriber
	t      *testing.T
	member kafka.Member

	mu        sync.Mutex
	feeds     map[string]*fakeFeed
	committed kafka.Cursors
	joined    []string
	notices   []kafka.Notice
	// faults fails each call of a name, and stalls keeps it waiting until the channel is closed.
	faults map[string]error
	stalls map[string]chan struct{}
}

func withFake(t *testing.T, test func(*fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t, feeds: map[string]*fakeFeed{}, committed: kafka.Cursors{}, faults: map[string]error{}, stalls: map[string]chan struct{}{}}
		config := &kafka.Config{Group: "g", Lease: testLease, MaxPoll: time.Minute, Refresh: time.Hour}
		var err error
		f.Subscriber, err = newSubscriber(config, fakeCluster{f}, fakeHost{f}, func(m kafka.Member) (Group, error) {
			f.member = m
			return fakeGroup{f}, nil
		})
		require.NoError(t, err)
		test(f)
		_ = f.Close()
		time.Sleep(time.Minute) // for the goroutines that are between tries
	})
}

func (f *fake) locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

// call is what becomes of a request.
func (f *fake) call(name string) (err error) {
	var stall chan struct{}
	f.locked(func() { stall = f.stalls[name] })
	if stall != nil {
		<-stall
	}
	f.locked(func() { err = f.faults[name] })
	return err
}

func (f *fake) fail(name string, err error) { f.locked(func() { f.faults[name] = err }) }

func (f *fake) stall(name string) (release func()) {
	stall := make(chan struct{})
	f.locked(func() { f.stalls[name] = stall })
	return func() { close(stall) }
}

// pass lets time go by, and everything that it sets off come to rest.
func (f *fake) pass(wait time.Duration) {
	time.Sleep(wait)
	synctest.Wait()
}

func (f *fake) subscribe(topic, options string, targets ...Target) {
	f.t.Helper()
	request := Request{Topic: topic, Targets: targets, Routed: len(targets) > 1}
	if len(targets) == 0 {
		request.Targets = []Target{{}}
	}
	var err error
	request.Options, err = option.FromJSON([]byte(options))
	require.NoError(f.t, err)
	require.NoError(f.t, f.Subscribe(request))
	synctest.Wait()
}

func partitionsOf(topic string, ids ...int32) (partitions []kafka.Partition) {
	for _, id := range ids {
		partitions = append(partitions, kafka.Partition{Topic: topic, ID: id})
	}
	return partitions
}

func (f *fake) grant(topic string, ids ...int32) {
	f.member.Assigned(partitionsOf(topic, ids...))
	synctest.Wait()
}

// starts returns where each of a topic's partitions is being fetched from.
func (f *fake) starts(topic string) map[int32]int64 {
	synctest.Wait()
	starts := map[int32]int64{}
	f.locked(func() {
		if feed := f.feeds[topic]; feed != nil {
			maps.Copy(starts, feed.starts)
		}
	})
	return starts
}

func (f *fake) give(topic string, run *kafka.Run) {
	var feed *fakeFeed
	f.locked(func() {
		feed = f.feeds[topic]
		feed.runs = append(feed.runs, run)
	})
	feed.wake()
	synctest.Wait()
}

// send gives a topic's feed messages of one partition, from an offset on.
func (f *fake) send(topic string, partition int32, from int64, values ...string) {
	ms := &table.Messages{Topic: topic}
	for i, value := range values {
		ms.Append(table.Message{Partition: partition, Offset: from + int64(i), Time: time.Now().UnixMilli()}, nil, []byte(value), nil)
	}
	f.give(topic, kafka.RunOf(ms))
}

func (f *fake) next() *Batch {
	f.t.Helper()
	synctest.Wait()
	b := f.Next(int(time.Now().UnixNano()))
	require.NotNil(f.t, b, "a batch")
	return b
}

func (f *fake) stored(topic string, partition int32) (cursor kafka.Cursor) {
	f.pass(time.Second)
	f.locked(func() { cursor = f.committed.Of(kafka.Partition{Topic: topic, ID: partition}) })
	return cursor
}

func (f *fake) codes() (codes []string) {
	synctest.Wait()
	f.locked(func() {
		for _, n := range f.notices {
			codes = append(codes, n.Code)
		}
	})
	return codes
}

type fakeHost struct{ f *fake }

func (h fakeHost) Notify(n kafka.Notice) {
	h.f.locked(func() { h.f.notices = append(h.f.notices, n) })
}
func (fakeHost) Stats(string)                                                 {}
func (fakeHost) Wake()                                                        {}
func (fakeHost) Timeout() time.Duration                                       { return 5 * time.Second }
func (h fakeHost) StageDeadLetters(*kafka.Transaction, *table.Messages) error { return nil }

func (h fakeHost) DeadLetter(*table.Messages) error { return h.f.call("DeadLetter") }

type fakeGroup struct{ f *fake }

func (g fakeGroup) Join(topics []string)                   { g.f.locked(func() { g.f.joined = topics }) }
func (g fakeGroup) Metadata() (kafka.GroupMetadata, error) { return kafka.GroupMetadata{}, nil }

func (g fakeGroup) Confirm(kafka.Partition, time.Time) error                            { return g.f.call("Confirm") }
func (fakeCluster) DescribeGroup(string, time.Time) (_ kafka.GroupDescription, _ error) { return }
func (fakeGroup) Close()                                                                {}

func (g fakeGroup) Committed(partitions []kafka.Partition, _ time.Time) (found kafka.Cursors, err error) {
	err = g.f.call("Committed")
	g.f.locked(func() { found = maps.Clone(g.f.committed) })
	maps.DeleteFunc(found, func(p kafka.Partition, _ kafka.Cursor) bool { return !slices.Contains(partitions, p) })
	return found, err
}

func (g fakeGroup) Commit(cursors kafka.Cursors, _ time.Time) error {
	if err := g.f.call("Commit"); err != nil {
		return kafka.NewCommitError(cursors, err)
	}
	g.f.locked(func() { maps.Copy(g.f.committed, cursors) })
	return nil
}

type fakeCluster struct{ f *fake }

// fakeEnd is where every partition ends.
const fakeEnd = 100

func (fakeCluster) TopicNames(time.Time) ([]string, error)      { return nil, nil }
func (fakeCluster) Close()                                      {}
func (c fakeCluster) NewBoundedFetcher() (kafka.Fetcher, error) { return fakeFetcher(c), nil }

func (c fakeCluster) NewFetcher(kafka.Listener) (kafka.Fetcher, error) { return fakeFetcher(c), nil }

func (fakeCluster) Describe(names []string, _ time.Time) (topics []kafka.Topic, _ error) {
	for _, name := range names {
		topics = append(topics, kafka.Topic{Name: name, ID: firstLog, Replicas: make([]kafka.Replicas, 2)})
	}
	return topics, nil
}

func (c fakeCluster) OffsetsAt(partitions []kafka.Partition, millis int64, _ time.Time) (map[kafka.Partition]int64, error) {
	offsets := map[kafka.Partition]int64{}
	for _, p := range partitions {
		if err := c.f.call("OffsetsAt " + p.Topic); err != nil {
			return nil, err
		}
		offsets[p] = map[int64]int64{kafka.High: fakeEnd}[millis]
	}
	return offsets, nil
}

type fakeFetcher struct{ f *fake }

func (fakeFetcher) Explain(err error) error { return err }
func (fakeFetcher) AddStats(kafka.Stats)    {}
func (fakeFetcher) Close()                  {}

func (ff fakeFetcher) Open(topic string, wake func()) kafka.Feed {
	feed := &fakeFeed{f: ff.f, topic: topic, wake: wake, starts: map[int32]int64{}}
	ff.f.locked(func() { ff.f.feeds[topic] = feed })
	return feed
}

type fakeFeed struct {
	f      *fake
	topic  string
	wake   func()
	starts map[int32]int64
	runs   []*kafka.Run
}

func (feed *fakeFeed) Start(partition int32, r kafka.Range) {
	feed.f.locked(func() {
		if _, twice := feed.starts[partition]; twice {
			panic(fmt.Sprintf("partition %d was started twice in one feed", partition))
		}
		feed.starts[partition] = r.From.Offset
	})
}

func (feed *fakeFeed) Stop(partition int32) { feed.f.locked(func() { delete(feed.starts, partition) }) }
func (feed *fakeFeed) Close()               { feed.f.locked(func() { delete(feed.f.feeds, feed.topic) }) }

func (feed *fakeFeed) Next() (run *kafka.Run) {
	feed.f.locked(func() {
		if len(feed.runs) > 0 {
			run, feed.runs = feed.runs[0], feed.runs[1:]
		}
	})
	return run
}

func (g fakeGroup) ClusterID() string { return "" }
