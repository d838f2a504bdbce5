package sub

import "github.com/qkafka/qkafka/table"

// Messages returns the batch's messages, which a Part's Source indexes. They are valid until Finish.
func (b *Batch) Messages() []table.Message { return b.run.List }

// TopicID returns the id of the log that a span came from, or "" from a broker that has no topic ids.
func (b *Batch) TopicID(span int) string { return b.topicIDs[span] }

// IsRevoking reports whether the group is waiting to take partitions away.
func (s *Subscriber) IsRevoking() (revoking bool) {
	s.view(func() { revoking = !s.membership.releaseBy.IsZero() })
	return revoking
}
