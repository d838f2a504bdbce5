package direct

import (
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/kafka/recordbatch"
)

const (
	// budget is the bytes that all feeds together may have waiting, packed and unpacked.
	budget = 8 << 20
	// leastBudget is a feed's share of that, however many there are.
	leastBudget = 256 << 10
	// runBytes and runMessages are about the most that one worker unpacks at a time.
	runBytes    = 2 << 20
	runMessages = kafka.RunMessages
	// eventBytes is what an item counts for beside its data, so that events cannot pile up without bound.
	eventBytes = 256
)

// feed is an open kafka.Feed.
type feed struct {
	fetcher *fetcher
	topic   string
	wake    func()
	cursors map[int32]*cursor

	// queue is what Next will give, in order. packed are those of its items that no worker has yet.
	queue, packed []*item
	// bytes is the size of all of queue, and unpackedBytes that of the runs in it.
	bytes, unpackedBytes int
	needsWake            bool
}

// item is a run, or record batches of one partition that will become one.
type item struct {
	run  *kafka.Run
	size int

	partition kafka.Partition
	batches   []recordbatch.Batch
	buffer    *buffer // that they lie in, or nil
	// wanted is the part of the batches to give.
	wanted kafka.Range
	// taken says that a worker has it.
	taken bool
}

func (f *fetcher) Open(topic string, wake func()) kafka.Feed {
	opened := &feed{fetcher: f, topic: topic, wake: wake, cursors: map[int32]*cursor{}}
	f.locked(func() { f.feeds[opened] = true })
	return opened
}

func (feed *feed) Start(partition int32, r kafka.Range) {
	f := feed.fetcher
	f.locked(func() {
		c := newCursor(feed, partition, r)
		feed.cursors[partition] = c
		f.locateFromCache(c)
	})
}

func (feed *feed) Stop(partition int32) {
	feed.fetcher.locked(func() {
		if c := feed.cursors[partition]; c != nil {
			c.stop()
		}
	})
}

func (feed *feed) Close() {
	f := feed.fetcher
	f.locked(func() {
		for _, c := range feed.cursors {
			c.stop()
		}
		feed.queue, feed.packed = nil, nil
		delete(f.feeds, feed)
		delete(f.packed, feed)
		f.wakeSources() // the others' shares have grown
	})
}

func (feed *feed) Next() (run *kafka.Run) {
	f := feed.fetcher
	f.mu.Lock()
	defer f.mu.Unlock()
	wasFull := feed.isFull()
	for run == nil && len(feed.queue) > 0 && feed.queue[0].run != nil {
		first := feed.queue[0]
		feed.queue[0], feed.queue = nil, feed.queue[1:]
		feed.bytes -= first.size
		feed.unpackedBytes -= first.size
		if first.run.Kind != kafka.Messages {
			run = first.run
		} else if first.run.Len() > 0 {
			run = first.run
			f.figuresOf(first.partition).Given = run.List[run.Len()-1].Offset + 1
		}
	}
	f.startUnpackers()
	if wasFull && !feed.isFull() {
		f.wakeSources()
	}
	return run
}

func (feed *feed) budget() int { return max(budget/max(len(feed.fetcher.feeds), 1), leastBudget) }

func (feed *feed) isFull() bool { return feed.bytes >= feed.budget() }

// pushEvent queues a run that holds no message.
func (feed *feed) pushEvent(run *kafka.Run) {
	event := &item{}
	feed.queue = append(feed.queue, event)
	feed.setRun(event, run, 0)
}

// setRun makes an item ready, and has the feed woken if it is the first.
func (feed *feed) setRun(it *item, run *kafka.Run, size int) {
	size += eventBytes
	feed.bytes += size - it.size
	feed.unpackedBytes += size
	it.buffer.release()
	it.run, it.size, it.batches, it.buffer = run, size, nil, nil
	if feed.queue[0] == it && !feed.needsWake {
		feed.needsWake = true
		feed.fetcher.toWake = append(feed.fetcher.toWake, feed)
	}
}

// pushBatches queues a partition's batches in parts that several workers can unpack at once.
func (feed *feed) pushBatches(p kafka.Partition, batches []recordbatch.Batch, in *buffer, wanted kafka.Range) {
	for len(batches) > 0 {
		it, count := &item{partition: p, buffer: in.retain(), wanted: wanted}, 0
		n := 0
		for ; n < len(batches) && (n == 0 || it.size+len(batches[n].Bytes) <= runBytes && count+batches[n].Count <= runMessages); n++ {
			it.size += len(batches[n].Bytes)
			count += batches[n].Count
		}
		it.batches, batches = batches[:n], batches[n:]
		feed.queue, feed.packed = append(feed.queue, it), append(feed.packed, it)
		feed.bytes += it.size
		feed.fetcher.packed[feed] = true
		wanted.SkipUnreadable = false
	}
}

// canUnpack keeps compressed batches packed until there is room for them.
func (feed *feed) canUnpack() bool {
	return feed.unpackedBytes < feed.budget()/2 || feed.packed[0] == feed.queue[0]
}

func (f *fetcher) feedToUnpack() *feed {
	for feed := range f.packed {
		if feed.canUnpack() {
			return feed
		}
	}
	return nil
}

// startUnpackers adds a worker if there is work and a core for it. Each adds the next.
func (f *fetcher) startUnpackers() {
	if len(f.packed) > 0 && f.unpackers < runtime.GOMAXPROCS(0) && f.feedToUnpack() != nil {
		f.unpackers++
		f.spawn(f.unpack)
	}
}

// unpack is a worker, which its caller has counted in unpackers.
func (f *fetcher) unpack() {
	for {
		var from *feed
		var it *item
		f.locked(func() { from, it = f.takePacked() })
		if it == nil {
			return
		}
		run, taken := it.unpack()
		valueBytes := run.Size()
		f.update(func() {
			if f.feeds[from] {
				figures := f.figuresOf(it.partition)
				figures.Messages += int64(run.Len())
				figures.Bytes += int64(valueBytes)
				from.finish(it, run, taken)
			}
		})
	}
}

// takePacked gives a worker its next item, or ends it.
func (f *fetcher) takePacked() (*feed, *item) {
	feed := f.feedToUnpack()
	if feed == nil {
		f.unpackers--
		return nil, nil
	}
	it := feed.packed[0]
	it.taken = true
	feed.packed[0], feed.packed = nil, feed.packed[1:]
	if len(feed.packed) == 0 {
		delete(f.packed, feed)
	}
	if it.size > smallBytes {
		f.startUnpackers()
	}
	return feed, it
}

// unpack returns a run for the item's first batches, and how many those are.
func (it *item) unpack() (run *kafka.Run, taken int) {
	from := it.wanted.From
	err := kafka.Recovered(func() error {
		ms, n, release, err := recordbatch.Unpack(it.batches, it.partition.ID, from.Offset, it.wanted.End, runBytes)
		ms.Topic = it.partition.Topic
		run, taken = kafka.PooledRun(ms, it.releaseWith(release)), n
		run.Partition = it.partition
		if i := slices.IndexFunc(it.batches, func(b recordbatch.Batch) bool { return ms.Len() > 0 && b.Last >= ms.List[0].Offset }); i >= 0 {
			run.IsBrokerTime, run.LeaderEpoch = it.batches[i].IsBrokerTime(), it.batches[i].LeaderEpoch
		}
		return err
	})
	if err == nil {
		return run, taken
	}
	from.Offset = max(from.Offset, it.batches[0].First)
	if it.wanted.SkipUnreadable {
		return kafka.SkippedGap(it.partition, from, it.batches[0].Last+1, err), 1
	}
	// Nothing after it may be given, and the caller goes no further.
	return kafka.UnreadableRun(it.partition, from, err), len(it.batches)
}

// releaseWith returns what gives back a run's memory: its own, and the response's if it lies there.
func (it *item) releaseWith(own func()) func() {
	if !recordbatch.InPlace(it.batches) {
		return own
	}
	response := it.buffer.retain()
	return func() {
		if own != nil {
			own()
		}
		response.release()
	}
}

// finish makes an item ready. Batches that the worker left follow it as a new item.
func (feed *feed) finish(it *item, run *kafka.Run, taken int) {
	wasFull := feed.isFull()
	if left := it.batches[taken:]; len(left) > 0 {
		rest := &item{partition: it.partition, batches: left, size: recordbatch.Size(left), buffer: it.buffer.retain(), wanted: it.wanted}
		rest.wanted.SkipUnreadable = false
		feed.queue = slices.Insert(feed.queue, slices.Index(feed.queue, it)+1, rest)
		feed.bytes += rest.size
		// Another worker may have put back what was left of an earlier item.
		feed.packed = slices.DeleteFunc(slices.Clone(feed.queue), func(other *item) bool { return other.run != nil || other.taken })
		feed.fetcher.packed[feed] = true
	}
	if c := feed.cursors[it.partition.ID]; c != nil && run.Kind == kafka.Unreadable {
		c.stop()
	}
	feed.setRun(it, run, run.SizeWithGaps()+40*run.Len())
	if wasFull && !feed.isFull() {
		feed.fetcher.wakeSources()
	}
}

func (f *fetcher) figuresOf(p kafka.Partition) *kafka.FetchFigures {
	if f.figures[p] == nil {
		f.figures[p] = kafka.NewFetchFigures()
	}
	return f.figures[p]
}
