package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const defaultReplication = -1

// Topic creates a topic under a new name, and returns the name once the topic is
// usable. Each config is "key=value", such as "cleanup.policy=compact".
func (b *Broker) Topic(partitions int, configs ...string) string {
	b.t.Helper()
	name := b.TopicName()
	b.CreateTopic(name, partitions, configs...)
	return name
}

// TopicName returns a new name without creating the topic.
func (b *Broker) TopicName() string { return uniqueName("topic") }

// CreateTopic is Topic under a name that the test chose.
func (b *Broker) CreateTopic(name string, partitions int, configs ...string) {
	b.t.Helper()
	settings := make(map[string]*string)
	for _, config := range configs {
		key, value, ok := strings.Cut(config, "=")
		require.True(b.t, ok, "topic config %q: want key=value", config)
		settings[key] = &value
	}
	_, err := b.admin.CreateTopic(b.deadline(), int32(partitions), defaultReplication, settings, name)
	require.NoError(b.t, err, "create topic %s", name)
	if b.dev == nil {
		b.t.Cleanup(func() {
			_, err := b.admin.DeleteTopic(b.deadline(), name)
			require.NoError(b.t, err, "delete topic %s", name)
		})
	}
	b.awaitPartitions(name, partitions)
}

// Recreate deletes a topic and creates an empty one of the same name, with a new
// topic id and default configs. Kafka deletes the groups' offsets with the topic.
func (b *Broker) Recreate(topic string, partitions int) {
	b.t.Helper()
	_, err := b.admin.DeleteTopic(b.deadline(), topic)
	require.NoError(b.t, err, "delete topic %s", topic)
	var created kadm.CreateTopicResponse
	b.retry("create topic "+topic+" again", func(ctx context.Context) (err error) {
		created, err = b.admin.CreateTopic(ctx, int32(partitions), defaultReplication, nil, topic)
		return err
	})
	b.awaitTopicID(topic, created.ID)
	// The old clients would go on using the old topic's id.
	b.renewAdmin()
	b.awaitPartitions(topic, partitions)
	b.renewProducer()
}

// awaitTopicID waits until no broker answers for an earlier topic of the name.
func (b *Broker) awaitTopicID(topic string, id kadm.TopicID) {
	b.t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	for _, node := range b.client.DiscoveredBrokers() {
		b.retry("wait for the new topic "+topic, func(ctx context.Context) error {
			response, err := request.RequestWith(ctx, node)
			if err == nil && response.Topics[0].TopicID != id {
				err = errors.New("a broker does not have it yet")
			}
			return err
		})
	}
}

// AddPartitions grows a topic to total partitions, and waits until they are usable.
func (b *Broker) AddPartitions(topic string, total int) {
	b.t.Helper()
	results, err := b.admin.UpdatePartitions(b.deadline(), total, topic)
	require.NoError(b.t, errors.Join(err, results.Error()), "add partitions to %s", topic)
	b.awaitPartitions(topic, total)
	// The old producer would refuse partitions that it has not heard of.
	b.renewProducer()
}

// Exists reports whether the cluster has the topic. Asking does not create it.
func (b *Broker) Exists(topic string) bool {
	b.t.Helper()
	// kadm would answer from its cache.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(b.deadline(), b.client)
	require.NoError(b.t, err, "look up topic %s", topic)
	err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false
	}
	require.NoError(b.t, err, "look up topic %s", topic)
	return true
}

// DeleteBefore drops a partition's messages below offset, as retention would.
func (b *Broker) DeleteBefore(topic string, partition int32, offset int64) {
	b.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	results, err := b.admin.DeleteRecords(b.deadline(), offsets)
	require.NoError(b.t, errors.Join(err, results.Error()), "delete from %s partition %d", topic, partition)
}

// awaitPartitions lists offsets because only a partition's leader answers that.
func (b *Broker) awaitPartitions(topic string, want int) {
	b.t.Helper()
	b.retry("wait for topic "+topic, func(ctx context.Context) error {
		ends, err := b.admin.ListEndOffsets(ctx, topic)
		if got := len(ends[topic]); err == nil && got != want {
			err = fmt.Errorf("%d of %d partitions", got, want)
		}
		return errors.Join(err, ends.Error())
	})
}
