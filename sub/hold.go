package sub

import (
	"fmt"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
)

// hold is why a topic is paused.
type hold struct {
	kafka.Notice
	// culprit is the fault of the one message that Position names, if it is to blame.
	culprit error
	// retry is when to resume unasked, if the fault is not the user's to mend.
	retry time.Time
}

// hold rewinds and pauses a topic, and tells the host why: once, however often
// a fault that ends by itself is tried again.
func (s *Subscriber) hold(st *stream, h *hold) {
	st.hold = h
	st.rewind()
	st.retries++
	if h.retry.IsZero() {
		st.retries = 0
	}
	if st.retries <= 1 {
		s.host.Notify(h.Notice)
	}
	s.needsReconcile = true
}

func (s *Subscriber) resumeIfDue(st *stream) {
	if st.hold != nil && !st.hold.retry.IsZero() && s.hasCome(st.hold.retry) {
		st.hold = nil
	}
}

// Resume retries the held batch of a topic, or of each topic of a pattern.
func (s *Subscriber) Resume(topic string) (err error) {
	s.update(func() {
		var held []*stream
		held, err = s.held(topic)
		for _, st := range held {
			st.hold = nil
		}
		s.needsReconcile = true
	})
	return err
}

// Skip sends the message that holds a topic to the rejects table, and resumes.
func (s *Subscriber) Skip(topic string) (err error) {
	s.update(func() { err = s.skip(topic) })
	return err
}

func (s *Subscriber) skip(topic string) error {
	held, err := s.held(topic)
	if err == nil && len(held) == 0 {
		return fmt.Errorf("%s is not held, so there is nothing to skip", topic)
	}
	for _, st := range held {
		if st.hold.culprit == nil {
			return fmt.Errorf("no one message holds %s (%s); mend the cause and resume, or find the message with max_per_wake 1", st.topic, st.hold.Text)
		}
	}
	for _, st := range held {
		at := st.hold.Position
		n := &st.partitions[at.ID].notes
		note(n, &n.skips, at.Offset, at.Offset, st.hold.culprit)
		st.hold = nil
	}
	s.needsReconcile = true
	return err
}

func (s *Subscriber) held(topic string) (held []*stream, err error) {
	streams, err := s.streamsNamed(topic)
	for _, st := range streams {
		if st.hold != nil {
			held = append(held, st)
		}
	}
	return held, err
}

// streamsNamed returns the stream of a subscribed topic, or those of a pattern.
func (s *Subscriber) streamsNamed(topic string) ([]*stream, error) {
	if i := s.find(topic); i >= 0 {
		return s.streamsOf(s.subs[i]), nil
	}
	if s.owner(topic) == nil {
		return nil, fmt.Errorf("there is no subscription to %s", option.Redacted(topic))
	}
	if st := s.streams[topic]; st != nil {
		return []*stream{st}, nil
	}
	return nil, nil
}
