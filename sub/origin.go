package sub

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// origin is where a subscription that starts at the end, or at a time, found that
// to be. It is found once, for every partition, so that a partition which appears
// later is read from its beginning. Where stored offsets outrank it, it is stored at
// once, or a restart or another member would choose anew and pass over what came between.
type origin struct {
	task
	// at is Unix milliseconds, or kafka.High.
	at      int64
	stage   originStage
	cursors kafka.Cursors
}

type originStage int

const (
	originUnknown  originStage = iota
	originUnstored             // the group refused it, as it does unless it is empty or we are in it
	originSettled
)

// newOrigin returns nil for a subscription that starts at the beginning or from a checkpoint.
func (s *Subscriber) newOrigin(spec *spec) *origin {
	switch {
	case spec.start.stored && s.config.Reset == kafka.ResetLatest:
		return &origin{at: kafka.High}
	case spec.start.at != kafka.Low:
		return &origin{at: spec.start.at}
	default:
		return nil
	}
}

func (s *Subscriber) storesOrigin(sub *subscription) bool {
	return sub.origin != nil && s.usesOffsets(sub) && sub.prefersStored()
}

func (s *Subscriber) hasOriginToStore() bool {
	return slices.ContainsFunc(s.subs, func(sub *subscription) bool { return s.storesOrigin(sub) && sub.origin.stage != originSettled })
}

// awaitEnd lets a caller count on getting whatever is published after it has
// subscribed. With the broker down, the end is found when it comes back.
func (s *Subscriber) awaitEnd(topic string) {
	s.await(s.deadline(), func() bool {
		i := s.find(topic)
		if i < 0 || s.running != nil {
			return true
		}
		o := s.subs[i].origin
		return o == nil || o.at != kafka.High || o.cursors != nil
	})
}

func (s *Subscriber) findOrigin(sub *subscription) {
	o := sub.origin
	if o == nil || o.stage == originSettled || !sub.discovered || !s.isDue(&o.task) {
		return
	}
	var topics []kafka.Topic
	for _, st := range s.streamsOf(sub) {
		if st.described.Err == nil && (o.at != kafka.High || !st.hasBeenRead()) {
			topics = append(topics, st.described)
		}
	}
	cursors, stores := o.cursors, s.storesOrigin(sub)
	request := func(deadline time.Time) (_ kafka.Cursors, err error) {
		if cursors == nil {
			cursors, err = cursorsInAll(s.cluster(), topics, o.at, deadline)
		}
		if err != nil || !stores {
			return cursors, err
		}
		return s.storeOrigin(cursors, deadline)
	}
	startTask(s, &o.task, request, func(found kafka.Cursors, err error) {
		o.cursors = found
		_, refused := errors.AsType[*kafka.CommitError](err)
		switch {
		case err == nil:
			o.stage = originSettled
		case refused && (o.stage == originUnknown || kafka.IsNotYetMember(err) && sub.source == fromGroup):
			o.stage = originUnstored
		default:
			s.notifyNowAndThen(kafka.CodeLibrary, inTopic(sub.Topic), fmt.Errorf("fixing where %s starts: %w", sub.Topic, err))
		}
	})
}

func cursorsInAll(cluster kafka.Cluster, topics []kafka.Topic, at int64, deadline time.Time) (kafka.Cursors, error) {
	all := kafka.Cursors{}
	for _, topic := range topics {
		cursors, err := kafka.CursorsAt(cluster, topic, topic.Partitions(), at, deadline)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, cursors)
	}
	return all, nil
}

// storeOrigin commits the cursors, unless the group has an offset in any of those
// partitions. It returns the cursors that still apply.
func (s *Subscriber) storeOrigin(cursors kafka.Cursors, deadline time.Time) (kafka.Cursors, error) {
	committed, err := s.group().Committed(cursors.Partitions(), deadline)
	switch {
	case err != nil:
		return cursors, err
	case len(committed) > 0 || len(cursors) == 0:
		return kafka.Cursors{}, nil
	default:
		return cursors, s.group().Commit(cursors, deadline)
	}
}
