package sub

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// cursorsIn returns where a place is in each partition of a topic.
func (place startOption) cursorsIn(cluster kafka.Cluster, name string, deadline time.Time) (kafka.Cursors, error) {
	topic, err := kafka.DescribeTopic(cluster, name, deadline)
	if err != nil {
		return nil, err
	}
	cursors, err := kafka.CursorsAt(cluster, topic, topic.Partitions(), place.at, deadline)
	for p := range cursors {
		if listed := place.checkpoint.Of(p); listed != kafka.NoCursor {
			cursors[p] = inLog(listed, topic)
		}
	}
	return cursors, err
}

// pin moves a partition to where the user says.
func (p *partition) pin(to kafka.Cursor) {
	p.stream.rewind()
	p.moveTo(to)
	p.pinned, p.notes, p.outputsFailure = to, notes{}, nil
	p.lastRow, p.overtaken = kafka.NoOffset, false
}

func (p *partition) isOurs() bool { return p.state != unassigned || p.grant != notGranted }

// Seek moves the partitions that the alias has of a subscribed topic or pattern, and
// resumes them. While a batch is running, the move waits for its end.
func (s *Subscriber) Seek(topic string, to table.Value) error {
	place, err := parsePlace(to)
	if err != nil {
		return err
	}
	topics, err := s.awaitOwnTopics(topic)
	if err != nil {
		return err
	}
	cursors := kafka.Cursors{}
	for name := range topics {
		found, err := place.cursorsIn(s.cluster(), name, s.deadline())
		if err != nil {
			return err
		}
		maps.Copy(cursors, found)
	}
	s.update(func() {
		s.whenIdle(func() {
			for name, cursor := range cursors {
				// In the midst of a rebalance we have no partitions, and may get any.
				if p := s.partition(name); p.isOurs() || !p.stream.hasOwnPartition() {
					p.pin(cursor)
					p.stream.hold = nil
					s.commitLater(p, p.stream.sub)
				}
			}
		})
	})
	mustWait := func(p *partition) bool {
		return topics[p.Topic] && (p.state == locating || s.running == nil && p.stream.hasUncommitted())
	}
	if !s.await(s.deadline(), func() bool { return !s.anyPartition(mustWait) }) {
		return fmt.Errorf("%s has moved, but its new position is not stored yet: %w", topic, kafka.ErrTimedOut)
	}
	return s.commitThroughRebalance(s.dueCommits)
}

// awaitOwnTopics returns the topics of a subscription in which the alias has partitions.
// Just after a subscribe it has none yet.
func (s *Subscriber) awaitOwnTopics(topic string) (topics map[string]bool, err error) {
	topics = map[string]bool{}
	found := s.await(s.deadline(), func() bool {
		var streams []*stream
		streams, err = s.streamsNamed(topic)
		for _, st := range streams {
			if st.hasOwnPartition() {
				topics[st.topic] = true
			}
		}
		return err != nil || len(topics) > 0
	})
	if !found {
		return nil, fmt.Errorf("this alias has been given no partition of %s to move: %w", topic, kafka.ErrTimedOut)
	}
	return topics, err
}

// SeekGroup moves the stored offsets of a group that has no members, in one topic.
// It returns topic, partition, from and to.
func (s *Subscriber) SeekGroup(topic string, to table.Value, dryRun bool) (*table.Table, error) {
	place, err := parsePlace(to)
	if err != nil {
		return nil, err
	}
	if s.config.Group == "" {
		return nil, errors.New("no group is named: give --group, or group.id")
	}
	group, err := s.cluster().DescribeGroup(s.config.Group, s.deadline())
	if err != nil {
		return nil, err
	}
	if len(group.Members) > 0 {
		return nil, fmt.Errorf("group %s is live, with %d member(s) that would overwrite the move: stop them first; one that was killed stays until its session ends",
			s.config.Group, len(group.Members))
	}
	cursors, err := place.cursorsIn(s.cluster(), topic, s.deadline())
	if err != nil {
		return nil, err
	}
	committed, err := s.group().Committed(cursors.Partitions(), s.deadline())
	if err == nil && !dryRun {
		err = s.group().Commit(cursors, s.deadline())
	}
	if err != nil {
		return nil, err
	}
	rows := table.New("sijj", "topic", "partition", "from", "to")
	for _, p := range cursors.Partitions() {
		rows.AppendRow(p.Topic, p.ID, committed.Of(p).OffsetOrNull(), cursors[p].Offset)
	}
	return rows, nil
}
