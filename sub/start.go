package sub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// startOption says where to start reading. It has no effect on a partition that
// the alias has read already.
type startOption struct {
	stored bool
	// at is Unix milliseconds, kafka.Low or kafka.High.
	at         int64
	checkpoint kafka.Cursors
}

func parseStart(set *option.Set, grouped bool) startOption {
	value, given := option.Start.Get(set)
	word, _ := table.Text(value)
	switch {
	case word == "stored" && !grouped:
		option.Start.Fail(set, "there are no stored offsets without a group")
	case word == "stored" || !given && grouped:
		return startOption{stored: true, at: kafka.Low}
	case given:
		place, err := parsePlace(value)
		if err != nil {
			option.Start.Fail(set, "%w", err)
		}
		return place
	}
	return startOption{at: kafka.Low}
}

// parsePlace reads a place in a topic.
func parsePlace(value table.Value) (place startOption, err error) {
	word, isText := table.Text(value)
	stamp, isTime := option.Timestamp(value)
	place.at = kafka.Low
	switch {
	case word == "beginning":
	case word == "end":
		place.at = kafka.High
	case isListOfRows(value):
		place.checkpoint, err = parseCursors(value, true)
	case isTime && stamp != table.Timestamp.Null():
		place.at = table.FirstMillis(stamp)
	case isText:
		err = fmt.Errorf("want beginning, end, a timestamp or a checkpoint, got %.60q", option.Redacted(word))
	default:
		err = fmt.Errorf("want beginning, end, a timestamp or a checkpoint, got %s", table.Describe(value))
	}
	return place, err
}

// checkpointOf returns what the option start lists of one topic.
func (s *spec) checkpointOf(topic string) kafka.Cursors {
	listed := kafka.Cursors{}
	for name, cursor := range s.start.checkpoint {
		if name.Topic == topic {
			listed[name] = cursor
		}
	}
	return listed
}

// inLog takes an offset that was stored with no topic id for one of the present log.
func inLog(cursor kafka.Cursor, topic kafka.Topic) kafka.Cursor {
	return kafka.Cursor{TopicID: cmp.Or(cursor.TopicID, topic.ID), Offset: cursor.Offset}
}

// location is what the broker says of where some partitions could start.
type location struct {
	topic     kafka.Topic
	committed kafka.Cursors
	// fresh is the beginning of those for which nothing is known or stored.
	fresh kafka.Cursors
}

var errNoOffset = errors.New("the group has no offset for it, and auto.offset.reset is error")

// locate finds where a stream's newly assigned partitions start.
func (s *Subscriber) locate(st *stream) {
	sub, lookUp := st.sub, st.locating
	if sub == nil || sub.origin != nil && sub.origin.stage != originSettled {
		return
	}
	waiting := st.inState(locating)
	if len(waiting) == 0 || !s.isDue(lookUp) {
		return
	}
	var unknown []kafka.Partition
	storedBefore := kafka.Cursors{}
	for _, p := range waiting {
		storedBefore[p.Partition] = p.stored
		if p.next == kafka.NoCursor && sub.listedStart(p.Partition) == kafka.NoCursor {
			unknown = append(unknown, p.Partition)
		}
	}
	partitions, usesOffsets := names(waiting), s.usesOffsets(sub)
	request := func(deadline time.Time) (location, error) {
		return s.lookUpStarts(sub.spec, partitions, unknown, usesOffsets, deadline)
	}
	startTask(s, lookUp, request, func(found location, err error) {
		if st.locating != lookUp || st.sub != sub {
			return
		}
		if err != nil {
			s.notifyNowAndThen(kafka.CodeLibrary, inTopic(st.topic), fmt.Errorf("finding where %s starts: %w", st.topic, err))
			return
		}
		for _, p := range waiting {
			s.place(p, found, storedBefore[p.Partition])
		}
	})
}

// lookUpStarts runs as a task.
func (s *Subscriber) lookUpStarts(spec *spec, partitions, unknown []kafka.Partition, usesOffsets bool, deadline time.Time) (found location, err error) {
	found.topic, err = kafka.DescribeTopic(s.cluster(), partitions[0].Topic, deadline)
	if err == nil && usesOffsets && s.transactor != nil {
		err = s.transactor.Init(deadline)
	}
	if err == nil && usesOffsets {
		found.committed, err = s.group().Committed(partitions, deadline)
	}
	if err != nil {
		return found, err
	}
	unknown = slices.DeleteFunc(unknown, func(p kafka.Partition) bool {
		return int(p.ID) >= len(found.topic.Replicas) || spec.prefersStored() && found.committed.Of(p) != kafka.NoCursor
	})
	found.fresh, err = kafka.CursorsAt(s.cluster(), found.topic, unknown, kafka.Low, deadline)
	return found, err
}

// prefersStored reports whether the group's offset, where there is one, outranks the option start.
func (s *spec) prefersStored() bool {
	return s.start.stored || s.start.at == kafka.High || s.PreferStored
}

// listedStart returns a partition's place in the checkpoint or the origin that the subscription starts from.
func (sub *subscription) listedStart(p kafka.Partition) kafka.Cursor {
	if sub.origin != nil {
		return sub.origin.cursors.Of(p)
	}
	return sub.start.checkpoint.Of(p)
}

func (s *Subscriber) place(p *partition, found location, storedBefore kafka.Cursor) {
	sub, committed := p.stream.sub, found.committed.Of(p.Partition)
	from := found.fresh.Of(p.Partition)
	switch listed := sub.listedStart(p.Partition); {
	case p.pinned != kafka.NoCursor:
		from = p.pinned
	case p.next != kafka.NoCursor && hasOthersCommit(p, committed, storedBefore):
		from = committed
	case p.next != kafka.NoCursor:
		from = p.next
	case committed != kafka.NoCursor && sub.prefersStored():
		from = committed
	case listed != kafka.NoCursor:
		from = listed
	case sub.start.stored && s.config.Reset == kafka.ResetError:
		s.notifyNowAndThen(kafka.CodeLibrary, p.At(kafka.NoOffset), fmt.Errorf("%s: %w", p.Partition, errNoOffset))
		from = kafka.NoCursor
	}
	if from == kafka.NoCursor {
		p.stream.locating.notBefore = time.Now().Add(retryAfter)
		return
	}
	from = inLog(from, found.topic)
	if !from.SameLog(p.next) {
		// Another member has moved on to a new log, perhaps with no position in the old one to warn it.
		s.applyGap(p, kafka.RecreatedGap(p.Partition, from.TopicID))
	}
	if from != p.next {
		p.accepted = kafka.NoCursor
	}
	if committed != storedBefore && committed != p.stored && p.lastRow >= max(storedBefore.Offset, 0) {
		p.overtaken = true
	}
	p.stored = committed
	p.moveTo(from)
	p.on(locate)
	s.commits.want() // for what was accepted, and refused, before it was last revoked
}

// hasOthersCommit reports whether someone else has moved the group's offset, since
// we last saw it, to a place that matters: past ours, back on purpose, or into a new log.
func hasOthersCommit(p *partition, committed, storedBefore kafka.Cursor) bool {
	if committed == kafka.NoCursor || committed == storedBefore || committed == p.stored {
		return false
	}
	return p.next.Before(committed) || committed.Before(storedBefore) || !committed.SameLog(p.next)
}
