package direct

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
)

func (c *cluster) DescribeGroup(name string, deadline time.Time) (group kafka.GroupDescription, err error) {
	err = c.retry(deadline, func(ctx context.Context) (err error) {
		group, err = c.describeClassicGroup(ctx, name)
		if err != nil || len(group.Members) > 0 {
			return err
		}
		other, err := c.describeConsumerProtocolGroup(ctx, name)
		if other.State != "" && other.State != kafka.GroupDead {
			group = other
		}
		return err
	})
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		err = fmt.Errorf("%w: %w", kafka.ErrGroupHidden, err)
	}
	return group, err
}

func (c *cluster) describeClassicGroup(ctx context.Context, name string) (group kafka.GroupDescription, err error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{name}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return group, err
	}
	for _, described := range response.Groups {
		err = groupError(described.ErrorCode)
		group.State, group.IsClassic = described.State, true
		for _, m := range described.Members {
			member := kafka.GroupMember{ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost}
			var assignment kmsg.ConsumerMemberAssignment
			if described.ProtocolType == "consumer" { // others, such as Connect, assign no partitions
				_ = assignment.ReadFrom(m.MemberAssignment) // it is empty during a rebalance
			}
			for _, t := range assignment.Topics {
				member.Partitions = appendPartitions(member.Partitions, t.Topic, t.Partitions)
			}
			group.Members = append(group.Members, member)
		}
	}
	return group, err
}

// describeConsumerProtocolGroup asks about a group under KIP-848, which the classic request does not find.
func (c *cluster) describeConsumerProtocolGroup(ctx context.Context, name string) (group kafka.GroupDescription, err error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{name}
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.client)
	if err != nil || !supports(versions, request) {
		return group, err
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return group, err
	}
	for _, described := range response.Groups {
		err = groupError(described.ErrorCode)
		group.State = described.State
		for _, m := range described.Members {
			member := kafka.GroupMember{ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost}
			for _, t := range m.Assignment.TopicPartitions {
				if t.Topic == "" { // the development broker gives only the id
					t.Topic = c.topicWithID(ctx, t.TopicID)
				}
				member.Partitions = appendPartitions(member.Partitions, t.Topic, t.Partitions)
			}
			group.Members = append(group.Members, member)
		}
	}
	return group, err
}

// topicWithID returns a topic's name, or "" if it cannot be found.
func (c *cluster) topicWithID(ctx context.Context, id topicID) string {
	topics, _ := c.metadata(ctx, c.client, nil)
	for name, t := range topics {
		if t.id == id {
			return name
		}
	}
	return ""
}

func appendPartitions(partitions []kafka.Partition, topic string, ids []int32) []kafka.Partition {
	for _, id := range ids {
		partitions = append(partitions, kafka.Partition{Topic: topic, ID: id})
	}
	return partitions
}

func supports(versions *kmsg.ApiVersionsResponse, request kmsg.Request) bool {
	for _, key := range versions.ApiKeys {
		if key.ApiKey == request.Key() {
			return true
		}
	}
	return false
}

// groupError takes a group that is not there, under this protocol, for one with no members.
func groupError(code int16) error {
	if code == kerr.GroupIDNotFound.Code || code == kerr.UnsupportedVersion.Code {
		return nil
	}
	return kerr.ErrorForCode(code)
}
