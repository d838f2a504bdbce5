package kafka

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// rdBudget is the bytes that all feeds together may have waiting.
	rdBudget = 16 << 20
	// leastFeedBudget is a feed's share of that, however many there are.
	leastFeedBudget = 256 << 10
	// rdTick is the longest that the fetcher sleeps.
	rdTick = 250 * time.Millisecond
)

// rdFetcher is the Fetcher that librdkafka serves. One goroutine, loop, makes
// every call to librdkafka; the feeds' calls change state and signal wakeup.
type rdFetcher struct {
	cluster  *rdCluster
	wakeup   *wakeup
	stopped  chan struct{}
	use      consumerUse
	listener Listener
	// queue is changed only by loop, with mu held.
	queue *messageQueue

	// assigned is what librdkafka is fetching, and known is what it has had
	// metadata for. Only loop uses them.
	assigned, known map[Partition]bool
	// topicIDs has the log that the client has fetched of each topic. Only loop uses it.
	topicIDs map[string]string

	// mu guards the rest, and the feeds and partitions.
	mu         sync.Mutex
	feeds      map[*rdFeed]bool
	partitions map[Partition]*rdPartition
	// needsAssign says that librdkafka's assignment may differ from what is wanted.
	needsAssign bool
	// full says that loop takes nothing until a feed has been read.
	full     bool
	checking bool // a request for topic ids is on its way
	closing  bool
	stats    string
}

// rdFeed is an open feed.
type rdFeed struct {
	fetcher    *rdFetcher
	topic      string
	wake       func()
	partitions map[int32]*rdPartition
	// topicID is that of every partition that has passed its first check.
	topicID string
	// runs are in order. Only the first checked of them are known to be of that log.
	runs       []pendingRun
	checked    int
	bytes      int
	unchecked  []*rdPartition
	assignedAt time.Time
	// throttled says that its partitions were unassigned for want of room.
	throttled bool
}

// rdPartition is one partition of a feed.
type rdPartition struct {
	Partition
	feed  *rdFeed
	state rdState
	// From is the offset that is expected next.
	Range
	started time.Time
	// search, unless nil, is looking for the end of a record batch to skip.
	search *batchSearch
	// position is librdkafka's, at the last tick.
	position int64
}

type rdState int

const (
	rdUnchecked rdState = iota // its topic id has yet to be compared
	rdWaiting                  // to be assigned at its next offset
	rdFetching
	rdDone
)

func (c *rdCluster) NewFetcher(listener Listener) (Fetcher, error) {
	return c.newFetcher(forSubscription, listener)
}

func (c *rdCluster) NewBoundedFetcher() (Fetcher, error) { return c.newFetcher(forRead, nil) }

func (c *rdCluster) newFetcher(use consumerUse, listener Listener) (Fetcher, error) {
	wakeup, err := newWakeup()
	if err != nil {
		return nil, err
	}
	f := &rdFetcher{
		cluster: c, wakeup: wakeup, stopped: make(chan struct{}), use: use, listener: listener,
		feeds: map[*rdFeed]bool{}, partitions: map[Partition]*rdPartition{},
	}
	err = f.connect()
	if err != nil {
		wakeup.Close()
		return nil, err
	}
	go func() {
		defer close(f.stopped)
		Guard(listener, f.loop)
	}()
	return f, nil
}

// connect makes a client, in place of any other. What was being fetched waits to be assigned to it.
func (f *rdFetcher) connect() error {
	client, err := newConsumer(f.cluster.config, f.use, f.listener)
	if err != nil {
		return err
	}
	old, queue := f.queue, newMessageQueue(client)
	client.onStats = func(json string) { f.locked(func() { f.stats = json }) }
	client.signalOnEvents(f.wakeup)
	f.assigned, f.known, f.topicIDs = map[Partition]bool{}, map[Partition]bool{}, map[string]string{}
	f.locked(func() {
		f.queue = queue
		for _, p := range f.partitions {
			if p.state == rdFetching {
				p.moveTo(rdWaiting)
			}
		}
	})
	if old != nil {
		old.close()
	}
	return nil
}

func (f *rdFetcher) locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

// wakeLoop wakes loop. The lock is held.
func (f *rdFetcher) wakeLoop() {
	if !f.closing {
		f.wakeup.Signal()
	}
}

func (f *rdFetcher) Explain(err error) error {
	var queue *messageQueue
	f.locked(func() { queue = f.queue })
	return queue.recentError.explain(err)
}

func (f *rdFetcher) AddStats(stats Stats) {
	var text string
	f.locked(func() { text = f.stats })
	own := ParseStats(text)
	for _, name := range []string{"topics", "rxmsgs", "rxmsg_bytes"} {
		if value, present := own[name]; present {
			stats[name] = value
		}
	}
	if brokers := stats.object("brokers"); brokers != nil {
		delete(own.object("brokers"), "GroupCoordinator")
		maps.Copy(brokers, own.object("brokers"))
	}
}

func (f *rdFetcher) Close() {
	f.locked(func() {
		f.wakeLoop()
		f.closing = true
	})
	<-f.stopped
	f.queue.close()
	f.wakeup.Close()
}

func (f *rdFetcher) Open(topic string, wake func()) Feed {
	feed := &rdFeed{fetcher: f, topic: topic, wake: wake, partitions: map[int32]*rdPartition{}}
	f.locked(func() { f.feeds[feed] = true })
	return feed
}

func (feed *rdFeed) Start(partition int32, r Range) {
	f := feed.fetcher
	f.mu.Lock()
	defer f.mu.Unlock()
	p := &rdPartition{Partition: Partition{feed.topic, partition}, feed: feed, Range: r, started: time.Now()}
	feed.partitions[partition], f.partitions[p.Partition] = p, p
	feed.unchecked = append(feed.unchecked, p)
	if len(feed.unchecked) == 1 {
		f.wakeLoop()
	}
}

func (feed *rdFeed) Stop(partition int32) {
	feed.fetcher.locked(func() { feed.stop(partition) })
}

func (feed *rdFeed) stop(partition int32) {
	f, p := feed.fetcher, feed.partitions[partition]
	if p == nil {
		return
	}
	p.state = rdDone
	delete(feed.partitions, partition)
	if f.partitions[p.Partition] == p {
		delete(f.partitions, p.Partition)
	}
	if !f.needsAssign {
		f.needsAssign = true
		f.wakeLoop()
	}
}

func (feed *rdFeed) Close() {
	feed.fetcher.locked(func() {
		for partition := range feed.partitions {
			feed.stop(partition)
		}
		feed.runs, feed.checked = nil, 0
		delete(feed.fetcher.feeds, feed)
	})
}

func (feed *rdFeed) Next() *Run {
	f := feed.fetcher
	f.mu.Lock()
	defer f.mu.Unlock()
	if feed.checked == 0 {
		return nil
	}
	run := feed.runs[0].Run
	feed.runs[0], feed.runs = pendingRun{}, feed.runs[1:]
	feed.checked--
	feed.bytes -= sizeOf(run)
	if feed.throttled && feed.bytes < f.feedBudget() {
		feed.throttled, f.needsAssign = false, true
		f.wakeLoop()
	} else if f.full {
		f.full = false
		f.wakeLoop()
	}
	return run
}

// sizeOf counts a run's memory, and makes an event count for something too.
func sizeOf(run *Run) int { return len(run.Bytes) + 40*run.Len() + 200 }

func (f *rdFetcher) feedBudget() int { return max(rdBudget/len(f.feeds), leastFeedBudget) }

func (f *rdFetcher) loop() {
	for nextTick := time.Now(); ; {
		var closing, hasRoom bool
		f.locked(func() { closing, hasRoom = f.closing, f.hasRoom() })
		if closing {
			return
		}
		took := hasRoom && f.take()
		f.queue.serve()
		if !time.Now().Before(nextTick) {
			nextTick = time.Now().Add(rdTick)
			f.locked(f.noteMarkers)
		}
		var woken []*rdFeed
		f.locked(func() { woken = f.checkTopicIDs() })
		for _, feed := range woken {
			feed.wake()
		}
		if f.forgetOldLogs() {
			f.assign()
		}
		if !took {
			f.wakeup.Wait(time.Until(nextTick))
		}
	}
}

// hasRoom reports whether any feed wants messages. All share one queue, so for
// that feed's sake the queue is read even if others are full.
func (f *rdFetcher) hasRoom() bool {
	f.full = true
	for feed := range f.feeds {
		if feed.bytes < f.feedBudget() {
			f.full = false
		}
	}
	return !f.full
}

// take gives the feeds what is waiting, and reports whether there was anything.
func (f *rdFetcher) take() (took bool) {
	for more := true; more; more = f.queue.hasPending() {
		run, event := f.queue.take()
		switch {
		case run != nil:
			f.locked(func() { f.admitRun(run) })
		case event != nil:
			f.locked(func() { f.admitEvent(event) })
		default:
			return took
		}
		took = true
	}
	return took
}

// push queues a run. A feed that gets far past its budget is unassigned until it is read.
func (feed *rdFeed) push(run *Run, checkSince time.Time) {
	feed.runs = append(feed.runs, pendingRun{run, checkSince})
	feed.bytes += sizeOf(run)
	if feed.throttled || feed.bytes < feed.fetcher.feedBudget()+2*RunBytes {
		return
	}
	feed.throttled = true
	for _, p := range feed.partitions {
		if p.state == rdFetching {
			p.moveTo(rdWaiting)
		}
	}
}

func (p *rdPartition) moveTo(state rdState) { p.state, p.feed.fetcher.needsAssign = state, true }

// assign brings librdkafka's assignment into line. What fails is tried again at the next tick.
func (f *rdFetcher) assign() {
	var stops []Partition
	var starts []Position
	f.locked(func() { stops, starts = f.plan() })
	var err error
	if len(stops) > 0 {
		err = f.queue.unassign(stops)
	}
	if err == nil {
		for _, p := range stops {
			delete(f.assigned, p)
		}
	}
	if err == nil && len(starts) > 0 {
		err = f.queue.assign(starts)
	}
	if err != nil {
		f.queue.recentError.note(codeOf(err), err.Error())
		f.locked(func() { f.retry(starts) })
		return
	}
	var unknown []Partition
	for _, p := range starts {
		if !f.known[p.Partition] {
			unknown = append(unknown, p.Partition)
		}
		f.assigned[p.Partition], f.known[p.Partition] = true, true
	}
	if len(unknown) > 0 {
		// Left alone, librdkafka would take up to a second to look for their leaders.
		queue := f.queue
		go Guard(nil, func() { queue.refreshMetadata(unknown, time.Now().Add(time.Second)) })
	}
}

func (f *rdFetcher) plan() (stops []Partition, starts []Position) {
	if !f.needsAssign {
		return nil, nil
	}
	f.needsAssign = false
	for name := range f.assigned {
		if p := f.partitions[name]; p == nil || p.state != rdFetching {
			stops = append(stops, name)
		}
	}
	for _, p := range f.partitions {
		if p.state == rdWaiting && !p.feed.throttled {
			p.state, p.feed.assignedAt = rdFetching, time.Now()
			f.topicIDs[p.Topic] = cmp.Or(p.feed.topicID, f.topicIDs[p.Topic])
			starts = append(starts, p.At(p.fetchOffset()))
		}
	}
	slices.SortFunc(starts, func(a, b Position) int { return a.Compare(b.Partition) })
	return stops, starts
}

func (f *rdFetcher) retry(starts []Position) {
	f.needsAssign = true
	for _, start := range starts {
		if p := f.partitions[start.Partition]; p != nil && p.state == rdFetching {
			p.state = rdWaiting
		}
	}
}
