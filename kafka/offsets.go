package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Times that OffsetsAt takes beside Unix milliseconds.
const (
	High = -1 // the offset after the last one that can be read
	Low  = -2 // the earliest offset left
)

// ErrNoTopic is the error for a topic that the broker does not have.
var ErrNoTopic = errors.New("no such topic")

// Layout describes one partition.
type Layout struct {
	Partition
	Leader   int32
	Replicas []int32
}

// lookUp runs a call to the broker, which is to give up by the deadline.
func (c *Consumer) lookUp(deadline time.Time, call func(ms int) error) error {
	c.calls.RLock()
	defer c.calls.RUnlock()
	if c.closed {
		return errors.New("the client is closed")
	}
	err := call(int(max(time.Until(deadline).Milliseconds(), 1)))
	switch codeOf(err) {
	case confluent.ErrTimedOut, confluent.ErrTimedOutQueue, confluent.ErrTransport, confluent.ErrAllBrokersDown, confluent.ErrWaitCoord:
		if c.use == Reader {
			c.Serve()
		}
		return c.trouble.explain(fmt.Errorf("no answer from the broker: %w", ErrTimedOut))
	case confluent.ErrFatal:
		return c.trouble.explain(err)
	default:
		return err
	}
}

// Explain adds to err the connection's recent trouble, if there was any.
func (c *Consumer) Explain(err error) error { return c.trouble.explain(err) }

// Layouts describes the partitions of one topic, or of all given "", in order.
func (c *Consumer) Layouts(topic string, deadline time.Time) (layouts []Layout, err error) {
	err = c.lookUp(deadline, func(ms int) error {
		metadata, err := c.client.GetMetadata(&topic, topic == "", ms)
		if err != nil {
			return err
		}
		for name, t := range metadata.Topics {
			switch code := t.Error.Code(); {
			case code == confluent.ErrNoError || topic == "":
			case code == confluent.ErrUnknownTopicOrPart:
				return fmt.Errorf("%s: %w", name, ErrNoTopic)
			default:
				return fmt.Errorf("%s: %w", name, t.Error)
			}
			for _, p := range t.Partitions {
				layouts = append(layouts, Layout{Partition{name, p.ID}, p.Leader, p.Replicas})
			}
		}
		slices.SortFunc(layouts, func(a, b Layout) int { return a.Compare(b.Partition) })
		return nil
	})
	return layouts, err
}

// Compare orders partitions by topic, then number.
func (p Partition) Compare(q Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, q.Topic), cmp.Compare(p.ID, q.ID))
}

// OffsetsAt returns the first offset at or after a time in each partition, or
// NoOffset where there is none.
func (c *Consumer) OffsetsAt(partitions []Partition, millis int64, deadline time.Time) (map[Partition]int64, error) {
	for refreshed := false; ; {
		offsets, err := c.offsets(At(partitions, millis), deadline, c.client.OffsetsForTimes)
		// librdkafka says so from its cache, which may be older than the partition.
		if codeOf(err) == confluent.ErrUnknownPartition && !refreshed {
			c.refreshMetadata(partitions, deadline)
			refreshed = true
			continue
		}
		if !isLeaderMoving(err) || time.Until(deadline) < 2*leaderWait {
			return offsets, err
		}
		time.Sleep(leaderWait)
	}
}

func (c *Consumer) refreshMetadata(partitions []Partition, deadline time.Time) {
	asked := map[string]bool{}
	for _, p := range partitions {
		if !asked[p.Topic] {
			asked[p.Topic] = true
			_, _ = c.Layouts(p.Topic, deadline) // the query that follows reports any fault
		}
	}
}

const leaderWait = 100 * time.Millisecond

func isLeaderMoving(err error) bool {
	switch codeOf(err) {
	case confluent.ErrNotLeaderForPartition, confluent.ErrLeaderNotAvailable, confluent.ErrOffsetNotAvailable, confluent.ErrTransport:
		return true
	default:
		return false
	}
}

// Committed returns the group's offset for each partition, or NoOffset.
func (c *Consumer) Committed(partitions []Partition, deadline time.Time) (map[Partition]int64, error) {
	offsets, err := c.offsets(At(partitions, NoOffset), deadline, c.client.Committed)
	if codeOf(err) != confluent.ErrGroupIDNotFound {
		return offsets, err
	}
	// Some brokers answer so for a group that has never been joined or committed to.
	for _, p := range partitions {
		offsets[p] = NoOffset
	}
	return offsets, nil
}

func (c *Consumer) offsets(positions []Position, deadline time.Time,
	query func([]confluent.TopicPartition, int) ([]confluent.TopicPartition, error),
) (map[Partition]int64, error) {
	offsets := make(map[Partition]int64, len(positions))
	if len(positions) == 0 {
		return offsets, nil
	}
	return offsets, c.lookUp(deadline, func(ms int) error {
		results, err := query(toConfluent(positions), ms)
		for _, tp := range results {
			if tp.Error == nil {
				offsets[partitionOf(tp)] = max(int64(tp.Offset), NoOffset)
			} else if err == nil {
				err = fmt.Errorf("%s: %w", partitionOf(tp), tp.Error)
			}
		}
		return err
	})
}

// Watermarks returns a partition's low and high offsets as the last fetch gave
// them, without asking the broker.
func (c *Consumer) Watermarks(p Partition) (low, high int64) {
	low, high, err := c.client.GetWatermarkOffsets(p.Topic, p.ID)
	if err != nil {
		return NoOffset, NoOffset
	}
	return max(low, NoOffset), max(high, NoOffset)
}

// CommitError names a position that the broker did not store.
type CommitError struct {
	Position
	Err error
}

func (e *CommitError) Error() string {
	return fmt.Sprintf("commit of %s offset %d: %v", e.Partition, e.Offset, e.Err)
}

func (e *CommitError) Unwrap() error { return e.Err }

// Commit stores offsets for the group. Its error is a *CommitError.
func (c *Consumer) Commit(positions []Position, deadline time.Time) error {
	failed, err := positions[0], errors.New("internal error") // unless the call returns
	// librdkafka's commit has no timeout of its own short of the session's.
	answered := Within(time.Until(deadline), c.trouble.listener, func() {
		err = c.lookUp(deadline, func(int) error {
			results, err := c.client.CommitOffsets(toConfluent(positions))
			if codeOf(err) == confluent.ErrIllegalGeneration && c.client.AssignmentLost() {
				return codeError(confluent.ErrAssignmentLost)
			}
			for _, tp := range results {
				if tp.Error != nil {
					failed = Position{partitionOf(tp), int64(tp.Offset)}
					return tp.Error
				}
			}
			return err
		})
	})
	switch {
	case !answered:
		return &CommitError{positions[0], c.trouble.explain(ErrTimedOut)}
	case err != nil:
		return &CommitError{failed, err}
	default:
		return nil
	}
}
