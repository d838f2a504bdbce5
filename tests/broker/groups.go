package broker

import (
	"errors"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Group returns a group id that nobody has used.
func (b *Broker) Group() string { return uniqueName("group") }

// Committed returns the group's committed offsets in a topic, by partition.
// Partitions without a commit are left out.
func (b *Broker) Committed(group, topic string) map[int32]int64 {
	b.t.Helper()
	offsets, err := b.admin.FetchOffsets(b.deadline(), group)
	b.requireAnswer(group, err, offsets.Error())
	committed := make(map[int32]int64)
	for partition, offset := range offsets[topic] {
		if offset.At >= 0 {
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
