package sub

import (
	"fmt"
	"strconv"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// deadLetters returns the running batch's rejects that are for the dead-letter
// topic and have not been sent, or nil.
func (b *Batch) deadLetters() *table.Messages {
	if b.sub.deadLetter == "" {
		return nil
	}
	ms, letters := &b.run.Messages, &table.Messages{Topic: b.sub.deadLetter}
	for _, reject := range b.result.Rejects {
		m := &ms.List[reject.Index]
		if b.stream.partitions[m.Partition].notes.deadLetters[m.Offset] {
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
	if letters.Len() == 0 {
		return nil
	}
	return letters
}

// sendDeadLetters runs on the host's thread before the targets, so that a failure
// here repeats nothing. It reports whether the batch is to be delivered now.
func (s *Subscriber) sendDeadLetters(b *Batch, letters *table.Messages) (deliver bool) {
	var err error
	if b.Transaction != nil {
		err = s.host.StageDeadLetters(b.Transaction, letters)
	} else {
		err = s.host.DeadLetter(letters)
	}
	s.update(func() {
		if s.running != b { // the alias was closed meanwhile
			return
		}
		if err != nil {
			// A missing topic shows only as a timeout, because the producer waits for it to be created.
			cause := fmt.Errorf("dead letters: %w; check that the topic %s exists and can be written", err, letters.Topic)
			s.endRun(b.holdFor(kafka.CodeDelivery, cause))
			return
		}
		if b.Transaction != nil { // they are dropped if it aborts, so a retry must stage them again
			deliver = true
			return
		}
		for _, reject := range b.result.Rejects {
			m := &b.run.List[reject.Index]
			n := &b.stream.partitions[m.Partition].notes
			note(n, &n.deadLetters, m.Offset, m.Offset, true)
		}
		deliver = s.mayDeliver(b.stream)
		if !deliver {
			b.sendBack()
			s.endRun(nil)
		}
	})
	return deliver
}
