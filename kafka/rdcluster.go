package kafka

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// rdCluster is the Cluster that librdkafka serves.
type rdCluster struct {
	config *Config
	*consumer
	serving sync.Mutex

	mu sync.Mutex
	// seen holds the latest answer about each topic's id.
	seen map[string]topicIDAnswer
	// retired holds the ids of deleted topics, which a broker that lags can still give.
	retired map[string]bool
}

// topicIDAnswer is a topic's id, and when the request that gave it was sent.
type topicIDAnswer struct {
	id string
	at time.Time
}

// NewCluster returns a Cluster for cfg.
func NewCluster(config *Config) (Cluster, error) {
	c, err := newConsumer(config, forRead, nil)
	if err != nil {
		return nil, err
	}
	return &rdCluster{config: config, consumer: c, seen: map[string]topicIDAnswer{}, retired: map[string]bool{}}, nil
}

func (c *rdCluster) Close() { c.close() }

// request runs a call to the broker. Nothing else polls this client, so its
// events are served here.
func (c *rdCluster) request(work func() error) error {
	return c.call(func() error {
		err := work()
		c.serving.Lock()
		defer c.serving.Unlock()
		c.serve()
		return c.explain(err)
	})
}

func (c *rdCluster) TopicNames(deadline time.Time) (names []string, err error) {
	err = c.request(func() error {
		metadata, err := c.client.GetMetadata(nil, true, millisUntil(deadline))
		if err == nil {
			names = slices.Sorted(maps.Keys(metadata.Topics))
		}
		return err
	})
	return names, err
}

func (c *rdCluster) Describe(names []string, deadline time.Time) ([]Topic, error) {
	if len(names) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	sent := time.Now()
	var result confluent.DescribeTopicsResult
	err := c.request(func() (err error) {
		result, err = c.admin.DescribeTopics(ctx, confluent.NewTopicCollectionOfTopicNames(names),
			requestTimeout(deadline))
		return err
	})
	if err != nil {
		return nil, err
	}
	byName := map[string]Topic{}
	for _, described := range result.TopicDescriptions {
		topic := topicFrom(described)
		topic.ID = c.noteID(topic.Name, topic.ID, sent)
		byName[topic.Name] = topic
	}
	topics := make([]Topic, len(names))
	for i, name := range names {
		topics[i] = byName[name]
	}
	return topics, nil
}

func topicFrom(described confluent.TopicDescription) Topic {
	topic := Topic{Name: described.Name}
	switch described.Error.Code() {
	case confluent.ErrNoError:
	case confluent.ErrUnknownTopicOrPart:
		topic.Err = fmt.Errorf("%s: %w", topic.Name, ErrNoTopic)
		return topic
	default:
		topic.Err = fmt.Errorf("%s: %w", topic.Name, described.Error)
		return topic
	}
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(described.TopicID.GetMostSignificantBits()))
	binary.BigEndian.PutUint64(id[8:], uint64(described.TopicID.GetLeastSignificantBits()))
	topic.ID = TopicIDText(id)
	topic.Replicas = make([]Replicas, len(described.Partitions))
	for _, p := range described.Partitions {
		replicas := Replicas{Leader: -1}
		if p.Leader != nil {
			replicas.Leader = int32(p.Leader.ID)
		}
		for _, node := range p.Replicas {
			replicas.All = append(replicas.All, int32(node.ID))
		}
		topic.Replicas[p.Partition] = replicas
	}
	return topic
}

// TopicIDText writes a topic id as Kafka's tools do. Brokers without ids give zeros.
func TopicIDText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// noteID records an answer about a topic, and returns the topic's latest id. An
// answer with no id says nothing new.
func (c *rdCluster) noteID(topic, id string, sent time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.seen[topic]
	if sent.Before(last.at) {
		return last.id
	}
	if id == "" || c.retired[id] {
		id = last.id
	} else if id != last.id {
		c.retired[last.id] = true
	}
	c.seen[topic] = topicIDAnswer{id, sent}
	return id
}

func (c *rdCluster) lastSeen(topic string) topicIDAnswer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen[topic]
}

func (c *rdCluster) OffsetsAt(partitions []Partition, millis int64, deadline time.Time) (map[Partition]int64, error) {
	const leaderWait = 100 * time.Millisecond
	offsets := make(map[Partition]int64, len(partitions))
	for tries := 0; len(partitions) > 0; tries++ {
		err := c.request(func() error {
			results, err := c.client.OffsetsForTimes(toConfluent(partitions, millis), millisUntil(deadline))
			for _, tp := range results {
				offsets[partitionOf(tp)] = max(int64(tp.Offset), NoOffset)
			}
			return firstError(results, err)
		})
		switch {
		case IsUnknownTopic(err) && tries == 0:
		case isLeaderMoving(err) && time.Until(deadline) > 2*leaderWait:
			time.Sleep(leaderWait)
		default:
			return offsets, err
		}
		// librdkafka finds leaders in its cache, which may be older than the partition.
		c.refreshMetadata(partitions, deadline)
	}
	return offsets, nil
}

func (c *rdCluster) DescribeGroup(name string, deadline time.Time) (described GroupDescription, err error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	err = c.request(func() error {
		// librdkafka aborts the process if it reaches the coordinator for a request that
		// has timed out. So ctx ends the wait, and the request gets the longest timeout allowed.
		result, err := c.admin.DescribeConsumerGroups(ctx, []string{name}, confluent.SetAdminRequestTimeout(time.Hour))
		if err != nil {
			return err
		}
		group := result.ConsumerGroupDescriptions[0]
		if code := group.Error.Code(); code != confluent.ErrNoError && code != confluent.ErrGroupIDNotFound {
			return group.Error
		}
		described = GroupDescription{State: group.State.String(), IsClassic: group.Type != confluent.ConsumerGroupTypeConsumer}
		if group.Error.Code() == confluent.ErrGroupIDNotFound {
			described.State = GroupDead
		}
		for _, member := range group.Members {
			described.Members = append(described.Members, GroupMember{
				ID: member.ConsumerID, Client: member.ClientID, Host: member.Host, Partitions: partitionsOf(member.Assignment.TopicPartitions),
			})
		}
		return nil
	})
	switch codeOf(err) {
	case confluent.ErrUnsupportedVersion, confluent.ErrUnsupportedFeature, confluent.ErrGroupAuthorizationFailed:
		err = fmt.Errorf("%w: %w", ErrGroupHidden, err)
	}
	return described, err
}

// refreshMetadata has librdkafka ask again about the partitions' topics. The requests
// go out together: one sent after another would each wait behind a new open fetch.
func (c *consumer) refreshMetadata(partitions []Partition, deadline time.Time) {
	const maxRequests = 64 // each holds a thread
	slots := make(chan struct{}, maxRequests)
	var requests sync.WaitGroup
	asked := map[string]bool{}
	for _, p := range partitions {
		if asked[p.Topic] {
			continue
		}
		asked[p.Topic] = true
		slots <- struct{}{}
		requests.Go(func() {
			defer func() { <-slots }()
			// The request that follows reports any fault.
			_ = Recovered(func() error {
				return c.call(func() error {
					_, err := c.client.GetMetadata(&p.Topic, false, millisUntil(deadline))
					return err
				})
			})
		})
	}
	requests.Wait()
}

// IsUnknownTopic reports whether librdkafka or the broker does not know a topic or partition.
func IsUnknownTopic(err error) bool {
	code := codeOf(err)
	return code == confluent.ErrUnknownPartition || code == confluent.ErrUnknownTopicOrPart || code == confluent.ErrUnknownTopic
}

func isLeaderMoving(err error) bool {
	switch codeOf(err) {
	case confluent.ErrNotLeaderForPartition, confluent.ErrLeaderNotAvailable, confluent.ErrOffsetNotAvailable,
		confluent.ErrFencedLeaderEpoch, confluent.ErrUnknownLeaderEpoch:
		return true
	default:
		return false
	}
}
