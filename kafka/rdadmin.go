package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// adminRequest runs a call of the admin client, which must end with ctx.
func (c *rdCluster) adminRequest(deadline time.Time, work func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	return c.request(func() error { return work(ctx) })
}

func requestTimeout(deadline time.Time) confluent.AdminOptionRequestTimeout {
	return confluent.SetAdminRequestTimeout(time.Duration(millisUntil(deadline)) * time.Millisecond)
}

func (c *rdCluster) GroupNames(deadline time.Time) (names []string, err error) {
	err = c.adminRequest(deadline, func(ctx context.Context) error {
		result, err := c.admin.ListConsumerGroups(ctx, requestTimeout(deadline))
		if err != nil {
			return err
		}
		for _, group := range result.Valid {
			names = append(names, group.GroupID)
		}
		return errors.Join(result.Errors...)
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c *rdCluster) GroupOffsets(group string, deadline time.Time) (Cursors, error) {
	cursors := Cursors{}
	err := c.adminRequest(deadline, func(ctx context.Context) error {
		// The timeout is long for the same reason as in DescribeGroup.
		result, err := c.admin.ListConsumerGroupOffsets(ctx, []confluent.ConsumerGroupTopicPartitions{{Group: group}},
			confluent.SetAdminRequestTimeout(time.Hour))
		for _, found := range result.ConsumerGroupsTopicPartitions {
			for _, tp := range found.Partitions {
				if tp.Error == nil && tp.Offset >= 0 {
					cursors[partitionOf(tp)] = StoredCursor(int64(tp.Offset), tp.Metadata)
				}
			}
			err = firstError(found.Partitions, err)
		}
		return err
	})
	switch codeOf(err) {
	case confluent.ErrGroupIDNotFound:
		err = nil
	case confluent.ErrGroupAuthorizationFailed:
		err = fmt.Errorf("%w: %w", ErrGroupHidden, err)
	}
	return cursors, err
}

func (c *rdCluster) CreateTopic(topic NewTopic, deadline time.Time) error {
	return c.adminRequest(deadline, func(ctx context.Context) error {
		return topicOutcome(c.admin.CreateTopics(ctx, []confluent.TopicSpecification{{
			Topic: topic.Name, NumPartitions: int(topic.Partitions), ReplicationFactor: int(topic.Replicas), Config: topic.Configs,
		}}, requestTimeout(deadline)))
	})
}

func (c *rdCluster) DeleteTopic(name string, deadline time.Time) error {
	return c.adminRequest(deadline, func(ctx context.Context) error {
		return topicOutcome(c.admin.DeleteTopics(ctx, []string{name}, requestTimeout(deadline)))
	})
}

// topicOutcome returns the error of a request about one topic.
func topicOutcome(results []confluent.TopicResult, err error) error {
	if err != nil {
		return err
	}
	switch results[0].Error.Code() {
	case confluent.ErrNoError:
		return nil
	case confluent.ErrTopicAlreadyExists:
		return ErrTopicExists
	case confluent.ErrUnknownTopicOrPart:
		return ErrNoTopic
	default:
		return results[0].Error
	}
}
