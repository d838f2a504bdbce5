package handle

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// A replay keeps its progress in a compacted topic. A group's offsets would expire after
// a week without a replay, and the letters that are still retained would then go again.

// storedProgress is the value of a message there. Its key is the partition.
type storedProgress struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"` // of the next letter
	TopicID   string `json:"topic_id"`
}

func progressRecord(p kafka.Partition, next kafka.Cursor) *table.Messages {
	value, _ := json.Marshal(storedProgress{p.ID, next.Offset, next.TopicID})
	record := &table.Messages{Topic: replayName(p.Topic)}
	record.Append(table.Message{Time: table.NoTime}, strconv.AppendInt(nil, int64(p.ID), 10), value, nil)
	return record
}

func (r *replay) ensureProgressTopic() error {
	name := replayName(r.Topic)
	_, err := kafka.DescribeTopic(r.cluster, name, r.alias.deadline())
	if errors.Is(err, kafka.ErrNoTopic) {
		err = r.cluster.CreateTopic(NewTopic{Name: name, Partitions: 1, Replicas: -1, Configs: map[string]string{"cleanup.policy": "compact"}}, r.alias.deadline())
	}
	if err != nil && !errors.Is(err, kafka.ErrTopicExists) {
		return fmt.Errorf("a replay keeps its progress in the topic %s, which must be compacted and have one partition: %w", name, err)
	}
	_, err = kafka.AwaitTopic(r.cluster, name, r.alias.deadline())
	return err
}

// progress returns the first letter in each partition that no replay has dealt with.
func (r *replay) progress(ctx context.Context) (kafka.Cursors, error) {
	log, done := kafka.Partition{Topic: replayName(r.Topic)}, kafka.Cursors{}
	ranges, err := r.retained(log.Topic)
	if err != nil {
		return nil, err
	}
	if len(ranges) == 0 {
		return nil, fmt.Errorf("%s: %w", log.Topic, kafka.ErrNoTopic)
	}
	return done, kafka.EachRun(ctx, r.fetcher, log, ranges[0], r.alias.Timeout(), func(run *kafka.Run) error {
		for i, m := range run.List {
			var stored storedProgress
			if json.Unmarshal(run.Value(i), &stored) != nil || stored.Offset <= 0 {
				return fmt.Errorf("%s offset %d was not written by a replay", log, m.Offset)
			}
			done[kafka.Partition{Topic: r.Topic, ID: stored.Partition}] = kafka.Cursor{TopicID: stored.TopicID, Offset: stored.Offset}
		}
		if run.Kind == kafka.Gap {
			return run.Err
		}
		return nil
	})
}
