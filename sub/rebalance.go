package sub

import (
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// rebalancer takes the group's decisions. It is called on the pump, unlocked.
type rebalancer struct{ s *Subscriber }

func (r rebalancer) Assigned(given []kafka.Partition) []kafka.Position {
	s := r.s
	s.mu.Lock()
	defer s.mu.Unlock()
	var gained []*partition
	var taken []kafka.Partition
	for _, name := range given {
		// The direct consumer may have it since this round of the group began.
		if p := s.partition(name); p.state == gone {
			gained = append(gained, p)
		} else {
			taken = append(taken, name)
		}
	}
	starts := s.adopt(s.member, gained)
	s.rebalances++
	s.warnOfRepeats()
	return append(starts, kafka.At(taken, kafka.NoOffset)...)
}

func (r rebalancer) Revoked(taken []kafka.Partition, lost bool) {
	s := r.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.pump.leaving {
		s.release(s.partitions(func(p *partition) bool { return p.client == s.member && slices.Contains(taken, p.Partition) }), lost)
	}
}

// adopt takes on partitions that the client is about to fetch, and returns
// where it is to start them.
func (s *Subscriber) adopt(client *kafka.Consumer, gained []*partition) []kafka.Position {
	for _, p := range gained {
		p.client = client
		p.on(assign)
	}
	s.place(client, gained)
	starts := make([]kafka.Position, len(gained))
	for i, p := range gained {
		if starts[i] = p.at(kafka.NoOffset); p.placed() {
			starts[i].Offset = p.fetched
			p.on(seek)
		}
	}
	s.stale = true
	return starts
}

// release gives partitions up. It lets a running target finish with them, and
// commits what was accepted, so that their next owner repeats nothing.
func (s *Subscriber) release(partitions []*partition, lost bool) {
	touched := map[*stream]bool{}
	for _, p := range partitions {
		p.on(revoke)
		touched[p.stream] = true
	}
	for st := range touched {
		st.dropUnfetched()
	}
	if b := s.running; b != nil && touched[b.stream] {
		finished := s.finished
		s.unlocked(func() {
			select {
			case <-finished:
			case <-time.After(s.config.MaxPoll / 2):
			}
		})
		if b.outlived = s.running == b; b.outlived {
			s.host.Notify(kafka.Notice{Code: kafka.CodeRebalance, Position: positionOf(&b.run.Messages, 0), Text: fmt.Sprintf(
				"%s: the group took partitions while a target was running, so that batch may be delivered again", b.Topic)})
		}
	}
	if !lost {
		s.unlocked(func() { _ = s.commitAccepted(s.deadline()) }) // warnOfRepeats tells of a failure
	}
	for _, p := range partitions {
		p.client = nil
		p.moveTo(p.next)
	}
	s.stale = true
}

// warnOfRepeats names each partition that went elsewhere with rows uncommitted.
func (s *Subscriber) warnOfRepeats() {
	for _, p := range s.partitions(func(p *partition) bool { return p.state == gone && p.exposed }) {
		if p.exposed = false; p.next > p.stored && p.stream.sub != nil {
			s.host.Notify(kafka.Notice{Code: kafka.CodeRebalance, Position: p.at(p.stored), Text: fmt.Sprintf(
				"%s went to another member with rows before offset %d uncommitted, so it will get them again", p.Partition, p.next)})
		}
	}
}
