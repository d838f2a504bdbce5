package kafka

import (
	"errors"
	"fmt"
	"time"
)

// Times that OffsetsAt takes beside Unix milliseconds.
const (
	High = -1 // the offset after the last one that can be read
	Low  = -2 // the earliest offset left
)

// ErrNoTopic is the error for a topic that the broker does not have.
var ErrNoTopic = errors.New("no such topic")

// ErrGroupHidden is the error of a broker that will not describe a group to us.
var ErrGroupHidden = errors.New("the broker does not describe the group")

// Cluster answers questions about topics, and fetches them. Any goroutine may call it.
type Cluster interface {
	Admin
	// TopicNames lists every topic, in order.
	TopicNames(deadline time.Time) ([]string, error)
	// Describe describes each named topic, in the order given. It creates none.
	Describe(names []string, deadline time.Time) ([]Topic, error)
	// OffsetsAt returns the first offset at or after a time in each partition,
	// or NoOffset where there is none.
	OffsetsAt(partitions []Partition, millis int64, deadline time.Time) (map[Partition]int64, error)
	// DescribeGroup describes a consumer group. One that does not exist has no members.
	DescribeGroup(group string, deadline time.Time) (GroupDescription, error)
	// NewFetcher makes a fetcher that waits for new messages. listener, which may
	// be nil, hears of connection faults.
	NewFetcher(listener Listener) (Fetcher, error)
	// NewBoundedFetcher makes a fetcher for ranges that have been written already.
	NewBoundedFetcher() (Fetcher, error)
	// Close waits for the calls in progress, and frees the connections.
	Close()
}

// GroupDead is the State of a group that does not exist.
const GroupDead = "Dead"

// GroupDescription is a consumer group as its coordinator sees it.
type GroupDescription struct {
	// State is Kafka's word for it, such as Stable or PreparingRebalance.
	State string
	// IsClassic says that a member assigns the partitions. Under KIP-848 the broker does.
	IsClassic bool
	Members   []GroupMember
}

// GroupMember is a member of a consumer group.
type GroupMember struct {
	ID string
	// Client is its client.id, and Host is the address that the broker sees.
	Client, Host string
	Partitions   []Partition
}

// Topic describes a topic.
type Topic struct {
	Name string
	// ID changes when the topic is deleted and created again.
	ID string
	// Replicas has an item for each partition.
	Replicas []Replicas
	// Err, such as ErrNoTopic, says why there is no description.
	Err error
}

// Replicas names the brokers that hold a partition.
type Replicas struct {
	Leader int32 // -1 for none
	All    []int32
}

// Partitions lists the topic's partitions in order.
func (t Topic) Partitions() []Partition {
	partitions := make([]Partition, len(t.Replicas))
	for i := range partitions {
		partitions[i] = Partition{t.Name, int32(i)}
	}
	return partitions
}

// DescribeTopic describes one topic, which must exist.
func DescribeTopic(cluster Cluster, name string, deadline time.Time) (Topic, error) {
	if err := CheckTopic(name); err != nil {
		return Topic{}, err
	}
	topics, err := cluster.Describe([]string{name}, deadline)
	if err != nil {
		return Topic{}, err
	}
	return topics[0], topics[0].Err
}

// CursorsAt returns each partition's first offset at or after a time, or its end
// where there is none. The topic was described first, so that an offset of a
// later log never passes for one of an earlier log without a gap.
func CursorsAt(cluster Cluster, topic Topic, partitions []Partition, millis int64, deadline time.Time) (Cursors, error) {
	times := []int64{millis}
	if millis >= 0 {
		// The ends come first, so that a message written between the two is not passed.
		times = []int64{High, millis}
	}
	cursors := Cursors{}
	for _, at := range times {
		offsets, err := cluster.OffsetsAt(partitions, at, deadline)
		if err != nil {
			return nil, fmt.Errorf("finding offsets in %s: %w", topic.Name, err)
		}
		for p, offset := range offsets {
			if offset != NoOffset {
				cursors[p] = Cursor{topic.ID, offset}
			}
		}
	}
	return cursors, nil
}

// Watermarks returns each partition's low and high offsets.
func Watermarks(cluster Cluster, partitions []Partition, deadline time.Time) (lows, highs map[Partition]int64, err error) {
	lows, err = cluster.OffsetsAt(partitions, Low, deadline)
	if err != nil {
		return nil, nil, err
	}
	highs, err = cluster.OffsetsAt(partitions, High, deadline)
	return lows, highs, err
}
