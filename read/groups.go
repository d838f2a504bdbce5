package read

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Groups describes one consumer group, or all of them given "". It has a row for each topic
// of each member. A member with no partitions has one row, as has a group with no members.
func Groups(cluster kafka.Cluster, only string, timeout time.Duration) (*table.Table, error) {
	names := []string{only}
	if only == "" {
		var err error
		names, err = cluster.GroupNames(time.Now().Add(timeout))
		if err != nil {
			return nil, err
		}
	}
	rows := table.New("sssssssI", "group", "state", "protocol", "member", "client", "host", "topic", "partitions")
	for _, name := range names {
		group, err := cluster.DescribeGroup(name, time.Now().Add(timeout))
		switch {
		case errors.Is(err, kafka.ErrGroupHidden) && only == "":
			rows.AppendRow(name, "Unknown", "", "", "", "", "", table.NewVector(table.Int))
		case err != nil:
			return nil, fmt.Errorf("group %s: %w", name, err)
		case group.State != kafka.GroupDead && group.State != "":
			appendGroup(rows, name, group)
		case only != "":
			return nil, fmt.Errorf("%s: no such consumer group", name)
		}
	}
	return rows, nil
}

func appendGroup(rows *table.Table, name string, group kafka.GroupDescription) {
	protocol := "consumer"
	if group.IsClassic {
		protocol = "classic"
	}
	members := group.Members
	if len(members) == 0 {
		members = []kafka.GroupMember{{}}
	}
	slices.SortFunc(members, func(a, b kafka.GroupMember) int { return strings.Compare(a.ID, b.ID) })
	for _, m := range members {
		rest := slices.SortedFunc(slices.Values(m.Partitions), kafka.Partition.Compare)
		for more := true; more; more = len(rest) > 0 {
			topic, ids := "", table.NewVector(table.Int)
			for ; len(rest) > 0 && (topic == "" || rest[0].Topic == topic); rest = rest[1:] {
				topic = rest[0].Topic
				ids.AppendInt(int64(rest[0].ID))
			}
			// Kafka writes an address as Java does, after a slash.
			rows.AppendRow(name, group.State, protocol, m.ID, m.Client, strings.TrimPrefix(m.Host, "/"), topic, ids)
		}
	}
}
