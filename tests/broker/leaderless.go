package broker

import (
	"slices"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// RemoveLeader makes a topic's partitions leaderless, as when their replicas are
// all offline, until restore is called. Metadata does not show the topics that are
// created meanwhile. It skips the test on an outside cluster.
func (b *Broker) RemoveLeader(topic string) (restore func()) {
	b.t.Helper()
	dev := b.controlled()
	client := b.newClient()
	defer client.Close()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(b.deadline(), client)
	require.NoError(b.t, err)
	for _, t := range metadata.Topics {
		if *t.Topic != topic {
			continue
		}
		for i := range t.Partitions {
			p := &t.Partitions[i]
			p.Leader, p.ISR, p.ErrorCode = -1, nil, kerr.LeaderNotAvailable.Code
		}
	}

	restored := make(chan struct{})
	dev.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		select {
		case <-restored:
			return nil, nil, false
		default:
			dev.KeepControl()
			return answerFrom(*metadata, request.(*kmsg.MetadataRequest)), nil, true
		}
	})
	// Clients that still know the old leader are refused by it.
	fault := dev.Fault(kfake.Fault{
		Keys:  []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch},
		Topic: topic, Err: kerr.NotLeaderForPartition, Count: -1,
	})
	return func() {
		fault.Remove()
		close(restored)
	}
}

// answerFrom keeps the topics of a whole cluster's metadata that a request asks for.
func answerFrom(all kmsg.MetadataResponse, request *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	all.Version = request.Version
	if request.Topics != nil {
		all.Topics = slices.DeleteFunc(slices.Clone(all.Topics), func(t kmsg.MetadataResponseTopic) bool {
			return !slices.ContainsFunc(request.Topics, func(asked kmsg.MetadataRequestTopic) bool {
				return asked.TopicID == t.TopicID || asked.Topic != nil && *asked.Topic == *t.Topic
			})
		})
	}
	return &all
}
