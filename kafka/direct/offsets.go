package direct

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
)

func (c *cluster) OffsetsAt(partitions []kafka.Partition, millis int64, deadline time.Time) (map[kafka.Partition]int64, error) {
	offsets := make(map[kafka.Partition]int64, len(partitions))
	if len(partitions) == 0 {
		return offsets, nil
	}
	refresh := slices.ContainsFunc(partitions, func(p kafka.Partition) bool { return c.cached(p.Topic).leaderOf(p.ID) < 0 })
	err := c.retry(deadline, func(ctx context.Context) error {
		if refresh {
			if err := c.refreshTopicsOf(ctx, partitions); err != nil {
				return err
			}
		}
		refresh = true
		err := c.askLeaders(ctx, partitions, millis, offsets)
		partitions = slices.DeleteFunc(slices.Clone(partitions), func(p kafka.Partition) bool {
			_, answered := offsets[p]
			return answered
		})
		if err == nil && len(partitions) > 0 {
			err = fmt.Errorf("%s: %w", partitions[0], kerr.LeaderNotAvailable)
		}
		return err
	})
	return offsets, err
}

func (c *cluster) refreshTopicsOf(ctx context.Context, partitions []kafka.Partition) error {
	names := map[string]bool{}
	for _, p := range partitions {
		names[p.Topic] = true
	}
	topics, err := c.metadata(ctx, c.client, slices.Collect(maps.Keys(names)))
	for _, t := range topics {
		err = errors.Join(err, t.Err)
	}
	return err
}

// askLeaders asks each leader at once, and adds their answers to offsets.
func (c *cluster) askLeaders(ctx context.Context, partitions []kafka.Partition, millis int64, offsets map[kafka.Partition]int64) (failure error) {
	byLeader := map[int32][]kafka.Partition{}
	for _, p := range partitions {
		if leader := c.cached(p.Topic).leaderOf(p.ID); leader >= 0 {
			byLeader[leader] = append(byLeader[leader], p)
		}
	}
	var mu sync.Mutex
	var requests sync.WaitGroup
	for leader, led := range byLeader {
		requests.Go(func() {
			var found map[kafka.Partition]int64
			err := kafka.Recovered(func() (err error) {
				found, err = listOffsets(ctx, c.client.Broker(int(leader)), led, millis, c.settings.isolation())
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(offsets, found)
			if failure == nil {
				failure = err
			}
		})
	}
	requests.Wait()
	return failure
}

func (s *Settings) isolation() int8 {
	if s.ReadCommitted {
		return 1
	}
	return 0
}

func listOffsets(ctx context.Context, broker *kgo.Broker, partitions []kafka.Partition, millis int64, isolation int8) (map[kafka.Partition]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID, request.IsolationLevel = -1, isolation
	// A partition that is named twice is refused.
	for _, p := range slices.Compact(slices.SortedFunc(slices.Values(partitions), kafka.Partition.Compare)) {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.Topic})
		}
		asked, t := kmsg.NewListOffsetsRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		asked.Partition, asked.Timestamp = p.ID, millis
		t.Partitions = append(t.Partitions, asked)
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return nil, err
	}
	offsets := map[kafka.Partition]int64{}
	for _, t := range response.Topics {
		for _, answer := range t.Partitions {
			p := kafka.Partition{Topic: t.Topic, ID: answer.Partition}
			if refusal := kerr.ErrorForCode(answer.ErrorCode); refusal != nil {
				err = fmt.Errorf("%s: %w", p, refusal)
			} else {
				offsets[p] = max(answer.Offset, kafka.NoOffset)
			}
		}
	}
	return offsets, err
}

// endOfEpoch asks a leader where an earlier leader's messages end in its log. It gives NoOffset if it cannot say.
func endOfEpoch(ctx context.Context, broker *kgo.Broker, p kafka.Partition, epoch, currentEpoch int32) (int64, error) {
	asked := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	asked.Partition, asked.LeaderEpoch, asked.CurrentLeaderEpoch = p.ID, epoch, currentEpoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: p.Topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{asked}}}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	for _, t := range response.Topics {
		for _, answer := range t.Partitions {
			return max(answer.EndOffset, kafka.NoOffset), kerr.ErrorForCode(answer.ErrorCode)
		}
	}
	return kafka.NoOffset, nil
}
