package sub

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// What may wait undecoded. Beyond it, messages stay in librdkafka's queue,
// which stops the fetching when it is full.
const (
	backlogMessages = kafka.RunMessages
	backlogBytes    = kafka.RunBytes
)

// tick is the longest that the pump sleeps, so that timed work gets done and a
// member stays in its group.
const tick = 250 * time.Millisecond

// pumpState is what only the pump touches.
type pumpState struct {
	due time.Time // of the next reconcile
	// joined is the topics that the member last subscribed to.
	joined []string
	// known is the partitions found at the last discovery, made for knownFor.
	known      []kafka.Partition
	knownFor   []*subscription
	discoverAt time.Time
	// leaving says that the last commit has begun, so a revoke has nothing to do.
	leaving bool
}

// runPump holds the lock, except inside unlocked.
func (s *Subscriber) runPump() {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.shutDown()
	for !s.closing {
		busy := s.takeIn(s.member)
		busy = s.takeIn(s.direct) || busy
		busy = s.prepare() || busy
		for _, client := range s.clients() {
			s.unlocked(client.Serve)
		}
		if s.stale || !time.Now().Before(s.pump.due) {
			s.reconcile()
		} else if !busy {
			s.unlocked(func() { s.bell.Wait(time.Until(s.pump.due)) })
		}
	}
}

func (s *Subscriber) unlocked(work func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	work()
}

func (s *Subscriber) clients() (clients []*kafka.Consumer) {
	for _, client := range []*kafka.Consumer{s.direct, s.member} {
		if client != nil {
			clients = append(clients, client)
		}
	}
	return clients
}

// dueBy brings the next reconcile forward.
func (s *Subscriber) dueBy(at time.Time) {
	if at.Before(s.pump.due) {
		s.pump.due = at
	}
}

func (s *Subscriber) shutDown() {
	s.closing, s.pump.leaving = true, true
	s.warnOfRepeats()
	clients := s.clients()
	s.unlocked(func() {
		close(s.commits.quit)
		_ = s.commitPatiently(s.dueCommits) // Close reports what is left
	})
	s.commits.over = true
	s.unlocked(func() {
		for _, client := range clients {
			client.Close()
		}
		s.bell.Close()
	})
}

func (s *Subscriber) hasRoom() bool {
	messages, bytes := 0, 0
	for _, st := range s.streams {
		for _, run := range st.backlog {
			messages, bytes = messages+run.Len(), bytes+run.Extent()
		}
	}
	return messages < backlogMessages && bytes < backlogBytes
}

// takeIn moves waiting messages to the backlogs, and reports whether there were any.
func (s *Subscriber) takeIn(client *kafka.Consumer) (took bool) {
	if client == nil || !s.hasRoom() {
		return false
	}
	for more := true; more; more = client.Pending() {
		var run *kafka.Buffer
		var mark *kafka.Mark
		s.unlocked(func() { run, mark = client.Take() })
		switch {
		case run != nil:
			s.admit(client, run)
		case mark == nil:
			return took
		case mark.Skipped:
			s.admitUnreadable(client, mark)
		case mark.Err != nil:
			s.notify(kafka.CodeLibrary, mark.Position, fmt.Errorf("%s: %w", mark.Partition, mark.Err))
		default:
			s.admitEnd(client, mark.Position)
		}
		took = true
	}
	return took
}

// fetchedBy returns the partition if the client's messages for it are wanted.
func (st *stream) fetchedBy(client *kafka.Consumer, id int32) *partition {
	if p := st.partitions[id]; p != nil && p.client == client && p.state == fetching && p.wanted() {
		return p
	}
	return nil
}

// admit adds to the backlog those of a run's messages that are wanted and in order.
func (s *Subscriber) admit(client *kafka.Consumer, run *kafka.Buffer) {
	st := s.streams[run.Topic]
	kept := run.List[:0]
	for rest := run.List; len(rest) > 0 && st != nil; {
		n := samePartition(rest)
		if p := st.fetchedBy(client, rest[0].Partition); p != nil && !s.probed(p, false) {
			kept = s.admitInOrder(p, kept, rest[:n])
		}
		rest = rest[n:]
	}
	if run.List = kept; len(kept) > 0 {
		if st.backlog = append(st.backlog, run); len(st.backlog) == 1 {
			st.waitingSince = time.Now()
		}
	} else {
		run.Release()
	}
}

func (s *Subscriber) admitInOrder(p *partition, kept, messages []table.Message) []table.Message {
	log := logBounds{client: p.client, partition: p.Partition}
	until := p.stream.sub.until
	for i := range messages {
		m := &messages[i]
		if m.Offset != p.fetched {
			s.jump(p, m.Offset, log.lost(p.fetched, m.Offset))
		}
		if m.Time > until {
			p.stopped = true
			s.passEmpty(p)
			s.touch()
			break
		}
		p.fetched, p.queued = m.Offset+1, m.Offset+1
		kept = append(kept, *m)
	}
	return kept
}

func (s *Subscriber) admitEnd(client *kafka.Consumer, end kafka.Position) {
	st := s.streams[end.Topic]
	if st == nil {
		return
	}
	p := st.fetchedBy(client, end.ID)
	if p == nil || s.probed(p, false) {
		return
	}
	if log := (logBounds{client: client, partition: p.Partition}); log.movesTo(p.fetched, end.Offset) {
		s.jump(p, end.Offset, log.lost(p.fetched, end.Offset))
		s.passEmpty(p)
	}
}

// passEmpty moves a partition with nothing waiting over offsets that hold no message.
func (s *Subscriber) passEmpty(p *partition) {
	if p.next >= p.queued {
		p.advance(p.next, p.stream.sub)
		s.commits.want()
		s.checkMilestones()
	}
}

// jump moves a partition to an offset that was not the one expected, and tells
// the host of the loss, if there was one.
func (s *Subscriber) jump(p *partition, offset int64, loss error) {
	if loss != nil {
		s.host.Notify(kafka.Notice{Code: kafka.CodeGap, Position: p.at(min(p.fetched, offset)), Text: loss.Error()})
	}
	if offset < p.fetched {
		p.next, p.queued = min(p.next, offset), offset
	}
	p.fetched = offset
}
