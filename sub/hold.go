package sub

import (
	"fmt"
	"strconv"

	"github.com/qkafka/qkafka/table"
)

// hold rewinds and pauses a topic, and tells the host why: once, however often
// a fault that ends by itself is tried again.
func (s *Subscriber) hold(st *stream, h *hold) {
	st.hold = h
	st.rewind()
	if h.retry.IsZero() {
		st.retries = 0
		s.host.Notify(h.Notice)
	} else if st.retries++; st.retries == 1 {
		s.host.Notify(h.Notice)
	}
	s.touch()
}

// Resume retries the held batch of a topic, or of each topic of a pattern.
func (s *Subscriber) Resume(topic string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	held, err := s.held(topic)
	for _, st := range held {
		st.resume()
	}
	s.touch()
	return err
}

// Skip sends the message that holds a topic to the rejects table, and resumes.
func (s *Subscriber) Skip(topic string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	held, err := s.held(topic)
	if err == nil && len(held) == 0 {
		err = fmt.Errorf("%s is not held, so there is nothing to skip", topic)
	}
	for _, st := range held {
		if st.hold.culprit == nil {
			return fmt.Errorf("no one message holds %s (%s); mend the cause and resume, or find the message with max_per_wake 1", st.topic, st.hold.Text)
		}
	}
	for _, st := range held {
		st.skips[st.hold.Position] = st.hold.culprit
		st.resume()
	}
	s.touch()
	return err
}

func (s *Subscriber) held(topic string) (held []*stream, err error) {
	if s.find(topic) < 0 && s.owner(topic) == nil {
		return nil, fmt.Errorf("there is no subscription to %s", topic)
	}
	for _, st := range s.streams {
		if st.hold != nil && (st.topic == topic || st.sub != nil && st.sub.Topic == topic) {
			held = append(held, st)
		}
	}
	return held, nil
}

// sendDeadLetters delivers the batch's rejects to the dead-letter topic. It
// comes before the targets, so that a failure here repeats nothing.
func (s *Subscriber) sendDeadLetters(b *Batch) (err error) {
	if b.sub.deadLetter == "" || len(b.result.Rejects) == 0 {
		return nil
	}
	ms, letters := &b.run.Messages, &table.Messages{Topic: b.sub.deadLetter}
	for _, reject := range b.result.Rejects {
		m := &ms.List[reject.Index]
		if m.Offset < b.stream.applied[sink{partition: m.Partition, deadLetter: true}] {
			continue
		}
		headers := ms.Headers(reject.Index).
			Append("qkafka.error", []byte(reject.Err.Error())).
			Append("qkafka.topic", []byte(ms.Topic)).
			Append("qkafka.partition", strconv.AppendInt(nil, int64(m.Partition), 10)).
			Append("qkafka.offset", strconv.AppendInt(nil, m.Offset, 10)).
			Append("qkafka.msgtime", strconv.AppendInt(nil, m.Time, 10))
		letters.Append(table.Message{Partition: -1, Time: table.NoTime}, ms.Key(reject.Index), ms.Value(reject.Index), headers)
	}
	if s.unlocked(func() { err = s.host.DeadLetter(letters) }); err != nil {
		return fmt.Errorf("dead letters: %w", err)
	}
	b.markApplied(sink{deadLetter: true})
	return nil
}
