package broker

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Group returns a group id that nobody has used.
func (b *Broker) Group() string { return uniqueName("group") }

// Committed returns the group's committed offsets in a topic, by partition.
// Partitions without a commit are left out.
func (b *Broker) Committed(group, topic string) map[int32]int64 {
	b.t.Helper()
	return b.committedWith(group, topic, "")
}

// CommittedInThisLog is Committed for the commits whose metadata has the topic's
// present id, which leaves out those that came late for a deleted topic.
func (b *Broker) CommittedInThisLog(group, topic string) map[int32]int64 {
	b.t.Helper()
	topics, err := b.admin.ListTopics(b.deadline(), topic)
	require.NoError(b.t, errors.Join(err, topics.Error()), "look up topic %s", topic)
	id := topics[topic].ID
	return b.committedWith(group, topic, base64.RawURLEncoding.EncodeToString(id[:]))
}

func (b *Broker) committedWith(group, topic, metadata string) map[int32]int64 {
	b.t.Helper()
	var offsets kadm.OffsetResponses
	var err error
	b.retry("fetch the offsets of group "+group, func(ctx context.Context) error {
		offsets, err = b.admin.FetchOffsets(ctx, group)
		if kerr.IsRetriable(err) { // a new cluster has no coordinator at first
			return err
		}
		return nil
	})
	b.requireAnswer(group, err, offsets.Error())
	committed := make(map[int32]int64)
	for partition, offset := range offsets[topic] {
		if offset.At >= 0 && strings.Contains(offset.Metadata, metadata) {
			committed[partition] = offset.At
		}
	}
	return committed
}

// Members counts the group's members, under the classic protocol or KIP-848.
func (b *Broker) Members(group string) int {
	b.t.Helper()
	classic, err := b.admin.DescribeGroups(b.deadline(), group)
	b.requireAnswer(group, err, classic.Error())
	if members := len(classic[group].Members); members > 0 {
		return members
	}
	modern, err := b.admin.DescribeConsumerGroups(b.deadline(), group)
	b.requireAnswer(group, err, modern.Error())
	return len(modern[group].Members)
}

// requireAnswer lets a group that does not exist yet count as an empty one.
func (b *Broker) requireAnswer(group string, errs ...error) {
	b.t.Helper()
	for _, err := range errs {
		if !errors.Is(err, kerr.GroupIDNotFound) {
			require.NoError(b.t, err, "group %s", group)
		}
	}
}
