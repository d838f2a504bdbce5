package sub

import (
	"errors"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// subscription is a spec in force, with what it has delivered.
type subscription struct {
	*spec
	source source
	// counts outlives a change of target. So does decoder, under KeepSniff.
	counts  *counts
	decoder *sharedDecoder
	// discovered says that the partitions which existed at its start are known.
	discovered bool
	// origin is nil unless it starts at the end or at a time.
	origin         *origin
	catchUp, reach *milestone
	// spent is the messages that it has delivered in the host's round-th wake.
	round, spent int
}

// source is what gives a subscription its partitions.
type source int

const (
	noSource source = iota
	fromGroup
	fromAssign
	fromMetadata // every partition that the topic has
)

type counts struct {
	messages, rejected, tombstones, ignored, passed, leftOut, lastOffset int64
}

// Subscribe starts a subscription or replaces the one to the same topic, which
// resumes it if it is held.
func (s *Subscriber) Subscribe(r Request) error {
	spec, err := parseRequest(r)
	if err != nil {
		return err
	}
	s.update(func() {
		err = s.checkCanSubscribe(spec)
		if err != nil {
			return
		}
		s.whenIdle(func() {
			sub := s.install(spec)
			sub.catchUp, sub.reach = newMilestone(spec.caughtUp), newMilestone(spec.reached)
			for _, st := range s.streamsOf(sub) {
				st.hold = nil
			}
		})
	})
	if err == nil {
		s.awaitEnd(spec.Topic)
	}
	return err
}

func (s *Subscriber) checkCanSubscribe(spec *spec) error {
	switch {
	case s.phase != open:
		return errClosed
	case spec.transactional && s.transactor == nil:
		return kafka.ErrNoTransactionalID
	case spec.transactional && s.config.Group == "":
		return errors.New("cfg has no group.id, which commit transaction needs")
	case s.sourceFor(spec) == fromGroup && s.config.Group == "":
		return errors.New("cfg has no group.id, which a subscription needs unless its option group is false")
	default:
		return nil
	}
}

func (s *Subscriber) sourceFor(spec *spec) source {
	switch {
	case s.isByHand(spec):
		return fromAssign
	case spec.grouped:
		return fromGroup
	default:
		return fromMetadata
	}
}

// usesOffsets reports whether the group's offsets concern a subscription.
func (s *Subscriber) usesOffsets(sub *subscription) bool {
	return s.config.Group != "" && (sub == nil || sub.grouped)
}

// commitsItself reports whether a subscription's position is committed unasked.
func (s *Subscriber) commitsItself(sub *subscription) bool {
	return sub != nil && s.usesOffsets(sub) && !sub.manual
}

// install puts a spec in force, in place of any to the same topic.
func (s *Subscriber) install(spec *spec) *subscription {
	sub := &subscription{spec: spec, source: s.sourceFor(spec), counts: &counts{lastOffset: table.Long.Null()}, decoder: &sharedDecoder{}}
	sub.origin = s.newOrigin(spec)
	i := s.find(spec.Topic)
	if i < 0 {
		s.subs = append(s.subs, sub)
	} else {
		sub.takeOver(s.subs[i])
		s.subs[i] = sub
	}
	if !sub.discovered {
		s.discovery.hurry()
	}
	s.bindStreams()
	return sub
}

func (sub *subscription) takeOver(last *subscription) {
	sub.counts, sub.discovered = last.counts, last.discovered
	if sub.KeepSniff {
		sub.decoder = last.decoder
	}
	if sub.origin != nil && last.origin != nil && sub.origin.at == last.origin.at && sub.grouped == last.grouped {
		sub.origin = last.origin
	}
}

// Unsubscribe ends the subscription to a topic or pattern, if there is one.
func (s *Subscriber) Unsubscribe(topic string) {
	s.update(func() {
		s.whenIdle(func() {
			s.subs = slices.DeleteFunc(s.subs, func(sub *subscription) bool { return sub.Topic == topic })
			s.bindStreams()
		})
	})
}

func (s *Subscriber) find(topic string) int {
	return slices.IndexFunc(s.subs, func(sub *subscription) bool { return sub.Topic == topic })
}

// owner returns the subscription that a topic's messages go to: the one that
// names it, else the first pattern that matches, else nil.
func (s *Subscriber) owner(topic string) *subscription {
	i := s.find(topic)
	if i < 0 {
		i = slices.IndexFunc(s.subs, func(sub *subscription) bool { return sub.takes(topic) })
	}
	if i < 0 {
		return nil
	}
	return s.subs[i]
}

func (s *Subscriber) bindStreams() {
	for topic, st := range s.streams {
		st.bind(s.owner(topic))
	}
}

func (s *Subscriber) streamsOf(sub *subscription) (streams []*stream) {
	for _, st := range s.streams {
		if st.sub == sub {
			streams = append(streams, st)
		}
	}
	return streams
}
