package kafka

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrTopicExists is the error for creating a topic that the broker has already.
var ErrTopicExists = errors.New("the topic exists already")

// Admin is the part of a Cluster that operators use.
type Admin interface {
	// GroupNames lists every group, in order.
	GroupNames(deadline time.Time) ([]string, error)
	// GroupOffsets returns all that a group has committed.
	GroupOffsets(group string, deadline time.Time) (Cursors, error)
	// CreateTopic returns once the controller has the topic. Other brokers may hear of it later.
	CreateTopic(topic NewTopic, deadline time.Time) error
	// DeleteTopic deletes a topic and its messages.
	DeleteTopic(name string, deadline time.Time) error
}

// NewTopic is a topic to create.
type NewTopic struct {
	Name string
	// Partitions and Replicas are -1 for the broker's defaults.
	Partitions int32
	Replicas   int16
	// Configs are Kafka's topic settings, such as cleanup.policy.
	Configs map[string]string
}

// StoredCursor returns the cursor of a committed offset and its metadata.
func StoredCursor(offset int64, metadata *string) Cursor { return Cursor{topicIDIn(metadata), offset} }

// AwaitTopic describes a topic that was just created, once each partition's leader answers for it.
func AwaitTopic(cluster Cluster, name string, deadline time.Time) (Topic, error) {
	const pause = 20 * time.Millisecond
	for ; ; time.Sleep(pause) {
		topic, err := DescribeTopic(cluster, name, deadline)
		if err == nil && (len(topic.Replicas) == 0 || slices.ContainsFunc(topic.Replicas, func(r Replicas) bool { return r.Leader < 0 })) {
			err = errors.New("a partition has no leader")
		}
		if err == nil {
			_, err = cluster.OffsetsAt(topic.Partitions(), High, deadline)
		}
		if err == nil {
			return topic, nil
		}
		if time.Until(deadline) < pause {
			return topic, fmt.Errorf("topic %s exists, but is not ready yet: %w", name, err)
		}
	}
}
