package sub

import (
	"errors"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// seekRetry is the wait for a fetcher that is still starting.
const seekRetry = 10 * time.Millisecond

// reconcile brings the consumers into line with what the host has asked for.
func (s *Subscriber) reconcile() {
	s.stale, s.pump.due = false, time.Now().Add(tick)
	s.resumeDue()
	s.holdUnreadable()
	s.discover()
	s.follow()
	s.join()
	for _, client := range s.clients() {
		if waiting := s.partitions(func(p *partition) bool { return p.client == client && p.state == unplaced }); len(waiting) > 0 {
			s.place(client, waiting)
		}
		s.steer(client)
	}
	s.aimMilestones()
}

func (s *Subscriber) resumeDue() {
	for _, st := range s.streams {
		switch {
		case st.hold == nil || st.hold.retry.IsZero():
		case time.Now().Before(st.hold.retry):
			s.dueBy(st.hold.retry)
		default:
			st.resume()
		}
	}
}

// discover lists the partitions of patterns, and of topics followed with no group.
func (s *Subscriber) discover() {
	seeking := slices.DeleteFunc(slices.Clone(s.subs), func(sub *subscription) bool {
		return sub.handFed || sub.grouped && sub.pattern == nil
	})
	if len(seeking) == 0 || slices.Equal(seeking, s.pump.knownFor) && time.Now().Before(s.pump.discoverAt) {
		return
	}
	var topics []string
	for _, sub := range seeking {
		if topics = append(topics, sub.Topic); sub.pattern != nil {
			topics = []string{""}
			break
		}
	}
	client := s.clients()[0]
	s.pump.knownFor, s.pump.discoverAt = seeking, time.Now().Add(s.config.Refresh)
	var known []kafka.Partition
	for _, topic := range topics {
		var layouts []kafka.Layout
		var err error
		s.unlocked(func() { layouts, err = client.Layouts(topic, s.deadline()) })
		if err != nil {
			s.notify(kafka.CodeLibrary, kafka.Position{Partition: kafka.Partition{Topic: topic, ID: -1}, Offset: kafka.NoOffset}, err)
			if s.pump.discoverAt = time.Now().Add(min(s.config.Refresh, time.Second)); !errors.Is(err, kafka.ErrNoTopic) {
				return
			}
		}
		for _, layout := range layouts {
			known = append(known, layout.Partition)
		}
	}
	slices.SortFunc(known, kafka.Partition.Compare)
	for _, name := range known {
		_, old := slices.BinarySearchFunc(s.pump.known, name, kafka.Partition.Compare)
		if sub := s.owner(name.Topic); !old && sub != nil && sub.discovered {
			s.partition(name).late = true
		}
	}
	for _, sub := range seeking {
		sub.discovered = true
	}
	s.pump.known = known
}

// follow gives the direct consumer the partitions that no group hands out.
func (s *Subscriber) follow() {
	client := s.direct
	if client == nil {
		return
	}
	wanted := map[*partition]bool{}
	for _, name := range s.byHand {
		if p := s.partition(name); p.stream.sub != nil {
			wanted[p] = true
		}
	}
	for _, name := range s.pump.known {
		if sub := s.owner(name.Topic); sub != nil && !sub.grouped && !sub.handFed {
			wanted[s.partition(name)] = true
		}
	}
	if dropped := s.partitions(func(p *partition) bool { return p.client == client && !wanted[p] }); len(dropped) > 0 {
		s.release(dropped, false)
		s.unlocked(func() { s.complain(client.Remove(names(dropped))) })
	}
	if added := s.partitions(func(p *partition) bool { return wanted[p] && p.state == gone }); len(added) > 0 {
		starts := s.adopt(client, added)
		s.unlocked(func() { s.complain(client.Add(starts)) })
	}
}

// join subscribes the member to the topics that go through the group.
func (s *Subscriber) join() {
	var topics []string
	for _, sub := range s.subs {
		if sub.pattern == nil {
			topics = append(topics, sub.Topic)
		}
	}
	for _, name := range s.pump.known {
		topics = append(topics, name.Topic)
	}
	slices.Sort(topics)
	topics = slices.DeleteFunc(slices.Compact(topics), func(topic string) bool {
		sub := s.owner(topic)
		return sub == nil || !sub.grouped || sub.handFed
	})
	if client := s.member; client != nil && !slices.Equal(topics, s.pump.joined) {
		s.pump.joined = topics
		s.unlocked(func() { s.complain(client.Subscribe(topics, rebalancer{s})) })
	}
}

// steer pauses the partitions that are not wanted, and restarts those that are.
func (s *Subscriber) steer(client *kafka.Consumer) {
	var pauses []kafka.Partition
	var seeks []kafka.Position
	for _, p := range s.partitions(func(p *partition) bool { return p.client == client && p.placed() }) {
		if wanted := p.wanted(); wanted && p.state != fetching {
			p.on(seek)
			seeks = append(seeks, p.at(p.fetchFrom()))
		} else if !wanted && p.state != paused {
			p.on(pause)
			pauses = append(pauses, p.Partition)
		}
	}
	if len(pauses) > 0 {
		s.unlocked(func() { client.Pause(pauses) })
	}
	if len(seeks) > 0 {
		var unmoved []kafka.Partition
		s.unlocked(func() { unmoved = client.Seek(seeks) })
		for _, name := range unmoved {
			s.partition(name).on(rewind)
			s.dueBy(time.Now().Add(seekRetry))
		}
	}
}

func (s *Subscriber) complain(err error) {
	if err != nil {
		s.notify(kafka.CodeLibrary, kafka.Nowhere, err)
	}
}
