package direct

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/kafka/recordbatch"
)

const (
	// A response's limit moves between these, below fetch.max.bytes.
	leastResponseBytes, mostResponseBytes = 2 << 20, 8 << 20
	// partitionBytes stands in for max.partition.fetch.bytes unless cfg sets it. A broker
	// cuts off the batch that passes the limit, and a higher limit wastes less on that.
	partitionBytes = 4 << 20
	// smallBytes is the most that is unpacked without a goroutine of its own.
	smallBytes = 64 << 10
	// busyWait replaces fetch.wait.max.ms while a partition waits for room, so that
	// it does not then wait behind the open fetch of idle ones.
	busyWait = 2 * time.Millisecond
)

// source fetches from one broker, one request at a time.
type source struct {
	fetcher *fetcher
	broker  int32
	wake    signal
	cursors map[*cursor]bool
	// turns counts the partitions that have been given data.
	turns uint64

	// Only the source's goroutine uses these.
	session       session
	responseBytes int32
	// failures counts the requests in a row that had no answer.
	failures int
	// fullSince is when a feed of its cursors became full, or zero.
	fullSince time.Time
}

func (f *fetcher) sourceOf(broker int32) *source {
	if f.sources[broker] == nil {
		s := &source{fetcher: f, broker: broker, wake: newSignal(), cursors: map[*cursor]bool{}, responseBytes: leastResponseBytes}
		f.sources[broker] = s
		f.spawn(s.loop)
	}
	return f.sources[broker]
}

func (f *fetcher) wakeSources() {
	for _, s := range f.sources {
		s.wake.send()
	}
}

func (s *source) loop() {
	f := s.fetcher
	broker := f.client.Broker(int(s.broker))
	for f.ctx.Err() == nil {
		var request *kmsg.FetchRequest
		f.locked(func() { request = s.nextRequest() })
		if request == nil {
			select {
			case <-s.wake:
			case <-f.ctx.Done():
			}
			continue
		}
		err := kafka.Recovered(func() error { return s.fetch(broker, request) })
		if err != nil {
			s.fail(err)
		}
	}
}

func (s *source) fetch(broker *kgo.Broker, request *kmsg.FetchRequest) error {
	sent := time.Now()
	answer, err := broker.Request(s.fetcher.ctx, fetchRequest{request})
	if err != nil {
		return err
	}
	response := answer.(*fetchResponse)
	defer response.buffer.release()
	if response.ErrorCode != 0 {
		return kerr.ErrorForCode(response.ErrorCode)
	}
	took := time.Since(sent)
	s.resize(s.take(response), took)
	return nil
}

// resize keeps responses small, so that they stay in the processor's cache, unless
// the broker is so far away that round trips would set the pace.
func (s *source) resize(size int, took time.Duration) {
	const slow, quick = 20 * time.Millisecond, 4 * time.Millisecond
	switch {
	case size < int(s.responseBytes)/2:
	case took > slow:
		s.responseBytes = min(2*s.responseBytes, mostResponseBytes)
	case took < quick:
		s.responseBytes = max(s.responseBytes/2, leastResponseBytes)
	}
}

// fail starts a new session. A connection that was closed while idle is nothing to report.
func (s *source) fail(err error) {
	f := s.fetcher
	s.session = session{}
	s.failures++
	if s.failures > 1 {
		f.report(fmt.Sprint("fetching from broker ", s.broker), err)
	} else if isSessionError(err) {
		return
	}
	f.locked(func() {
		for c := range s.cursors {
			c.relocate()
		}
	})
}

// nextRequest returns nil if no partition has room.
func (s *source) nextRequest() *kmsg.FetchRequest {
	settings := s.fetcher.cluster.settings
	wanted := make([]*cursor, 0, len(s.cursors))
	wait := settings.MaxWait
	for c := range s.cursors {
		if c.feed.isFull() {
			continue
		}
		wanted = append(wanted, c)
		if c.passed == kafka.NoOffset {
			wait = 0 // its caller wants to know at once if it is at its end
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.IsolationLevel, request.Rack = -1, settings.isolation(), settings.Rack
	request.MaxBytes, request.MinBytes = min(settings.MaxBytes, s.responseBytes), settings.MinBytes
	if s.fetcher.bounded {
		request.MinBytes = 1
	}
	if s.isAnotherSoonDue(len(wanted)) || s.fetcher.bounded {
		wait = min(wait, busyWait)
	}
	request.MaxWaitMillis = int32(wait.Milliseconds())
	s.session.describe(request, wanted, !s.fetcher.bounded)
	return request
}

// isAnotherSoonDue reports whether a partition that is left out for want of room is
// likely to get some soon. One that has waited long belongs to a host that is busy.
func (s *source) isAnotherSoonDue(fetching int) bool {
	const patience = 200 * time.Millisecond
	if fetching == len(s.cursors) {
		s.fullSince = time.Time{}
		return false
	}
	if s.fullSince.IsZero() {
		s.fullSince = time.Now()
	}
	return time.Since(s.fullSince) < patience
}

// maxBytes returns the most to fetch of a partition. A short range needs little.
func (c *cursor) maxBytes() int32 {
	const least, guessPerOffset = 64 << 10, 256
	most := int64(cmp.Or(c.feed.fetcher.cluster.settings.PartitionBytes, partitionBytes))
	if c.FetchBytes > 0 {
		// Only a response's first partition is given a batch that is larger than its limit.
		return min(int32(most), max(c.FetchBytes, c.feed.fetcher.hintedBatchBytes))
	}
	left := min(c.End-c.From.Offset, most)
	return int32(min(most, least+2*left*cmp.Or(c.bytesPerOffset, guessPerOffset)))
}

// take reads the batch headers of a response, and gives each cursor its part. It returns their size.
func (s *source) take(response *fetchResponse) int {
	f := s.fetcher
	s.failures = 0
	answers, size := s.answersIn(response)
	for i := range answers {
		if a := &answers[i]; a.ErrorCode == 0 {
			a.batches, a.next, a.epoch, a.corrupt = recordbatch.Scan(a.FetchResponseTopicPartition, a.asked.offset, f.cluster.settings.ReadCommitted)
		}
	}
	detachSmallShares(answers, size)
	unpackHere := false
	f.update(func() {
		for i := range answers {
			if a := &answers[i]; s.stillWants(a.asked) {
				if len(a.RecordBatches) > 0 {
					s.turns++
					a.asked.cursor.served = s.turns
				}
				a.asked.cursor.take(a)
			}
		}
		s.passUnmentioned()
		unpackHere = size > 0 && size <= smallBytes
		if unpackHere {
			f.unpackers++
		} else {
			f.startUnpackers()
		}
	})
	s.session.advance(response.FetchResponse)
	if unpackHere {
		f.unpack()
	}
	return size
}

func (s *source) stillWants(e *sessionEntry) bool {
	return e.cursor.source == s && e.cursor.From.Offset == e.offset && e.cursor.topicID == e.topicID
}

// passUnmentioned answers for new cursors that a session's response left out, which it does if nothing has changed.
func (s *source) passUnmentioned() {
	for _, e := range s.session.unanswered {
		if s.stillWants(e) {
			e.cursor.pass()
		}
	}
}

// answersIn pairs a response's partitions with what was asked, and sums their data.
func (s *source) answersIn(response *fetchResponse) (answers []answer, size int) {
	for i := range response.Topics {
		t := &response.Topics[i]
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if asked := s.session.find(t, p.Partition); asked != nil {
				answers = append(answers, answer{FetchResponseTopicPartition: p, asked: asked, buffer: response.buffer})
				size += len(p.RecordBatches)
			}
		}
	}
	return answers, size
}

// detachSmallShares stops a feed that is not being read from keeping a whole response
// alive for a small part of it. The rest may be other feeds', aborted or cut off.
func detachSmallShares(answers []answer, size int) {
	byFeed := map[*feed]int{}
	for i := range answers {
		byFeed[answers[i].asked.cursor.feed] += recordbatch.Size(answers[i].batches)
	}
	for i := range answers {
		if a := &answers[i]; byFeed[a.asked.cursor.feed] < size/8 {
			recordbatch.Detach(a.batches)
			a.buffer = nil
		}
	}
}
