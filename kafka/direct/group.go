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

func (c *cluster) GroupMembers(group string, deadline time.Time) (ids []string, err error) {
	err = c.retry(deadline, func(ctx context.Context) (err error) {
		ids, err = c.classicMembers(ctx, group)
		if err == nil && len(ids) == 0 {
			ids, err = c.consumerProtocolMembers(ctx, group)
		}
		return err
	})
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		err = fmt.Errorf("%w: %w", kafka.ErrGroupHidden, err)
	}
	return ids, err
}

func (c *cluster) classicMembers(ctx context.Context, group string) (ids []string, err error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{group}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	for _, described := range response.Groups {
		err = groupError(described.ErrorCode)
		for _, member := range described.Members {
			ids = append(ids, member.MemberID)
		}
	}
	return ids, err
}

// consumerProtocolMembers asks about a group under KIP-848, which the classic request does not find.
func (c *cluster) consumerProtocolMembers(ctx context.Context, group string) (ids []string, err error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.client)
	if err != nil || !supports(versions, request) {
		return nil, err
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	for _, described := range response.Groups {
		err = groupError(described.ErrorCode)
		for _, member := range described.Members {
			ids = append(ids, member.MemberID)
		}
	}
	return ids, err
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
