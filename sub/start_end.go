package sub

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// startingEnds is where a subscription that starts at the end found its topics to end.
// They are found once, and stored for every partition, so that no restart or other
// member chooses a later end and passes over what came between.
type startingEnds struct {
	task
	stage   endsStage
	cursors kafka.Cursors
}

type endsStage int

const (
	endsUnknown  endsStage = iota
	endsUnstored           // the group refused them, as it does unless it is empty or we are in it
	endsSettled
)

func (s *Subscriber) startsAtEnd(spec *spec) bool {
	return spec.start.at == kafka.High || spec.start.stored && s.config.Reset == kafka.ResetLatest
}

func (s *Subscriber) hasEndsToStore() bool {
	return slices.ContainsFunc(s.subs, func(sub *subscription) bool {
		return sub.ends != nil && sub.ends.stage != endsSettled && s.usesOffsets(sub)
	})
}

func (s *Subscriber) findEnds(sub *subscription) {
	ends := sub.ends
	if ends == nil || ends.stage == endsSettled || !sub.discovered || !s.isDue(&ends.task) {
		return
	}
	var topics []kafka.Topic
	for _, st := range s.streamsOf(sub) {
		if st.described.Err == nil && !st.hasPosition() {
			topics = append(topics, st.described)
		}
	}
	cursors, usesOffsets := ends.cursors, s.usesOffsets(sub)
	request := func(deadline time.Time) (_ kafka.Cursors, err error) {
		if cursors == nil {
			cursors, err = endsOf(s.cluster, topics, deadline)
		}
		if err != nil || !usesOffsets {
			return cursors, err
		}
		return s.storeEnds(cursors, deadline)
	}
	startTask(s, &ends.task, request, func(found kafka.Cursors, err error) {
		ends.cursors = found
		_, refused := errors.AsType[*kafka.CommitError](err)
		switch {
		case err == nil:
			ends.stage = endsSettled
		case refused && (ends.stage == endsUnknown || kafka.IsNotYetMember(err) && sub.source == fromGroup):
			ends.stage = endsUnstored
		default:
			s.notifyNowAndThen(kafka.CodeLibrary, inTopic(sub.Topic), fmt.Errorf("storing the end of %s, where it starts: %w", sub.Topic, err))
		}
	})
}

func endsOf(cluster kafka.Cluster, topics []kafka.Topic, deadline time.Time) (kafka.Cursors, error) {
	ends := kafka.Cursors{}
	for _, topic := range topics {
		cursors, err := kafka.CursorsAt(cluster, topic, topic.Partitions(), kafka.High, deadline)
		if err != nil {
			return nil, err
		}
		maps.Copy(ends, cursors)
	}
	return ends, nil
}

// storeEnds commits the ends, unless the group has an offset in any of those
// partitions. It returns the ends that still apply.
func (s *Subscriber) storeEnds(ends kafka.Cursors, deadline time.Time) (kafka.Cursors, error) {
	committed, err := s.group.Committed(ends.Partitions(), deadline)
	switch {
	case err != nil:
		return ends, err
	case len(committed) > 0 || len(ends) == 0:
		return kafka.Cursors{}, nil
	default:
		return ends, s.group.Commit(ends, deadline)
	}
}
