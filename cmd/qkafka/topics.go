package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

func topicsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "topics",
		Short:   "List the topics, with their partitions and retained offsets",
		Example: "  qkafka topics -b localhost:9092\n  qkafka topics --partitions --format csv",
		Args:    cobra.NoArgs,
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	byPartition := cmd.Flags().Bool("partitions", false, "a row for each partition: leader, replicas, low and high")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.printTable(cmd.Context(), out, func(alias *handle.Alias) (*table.Table, error) {
			metadata, err := alias.Metadata(cmd.Context())
			if err != nil || *byPartition {
				return metadata, err
			}
			return handle.ByTopic(metadata), nil
		})
	}
	return cmd
}

// completeTopics is a command's ValidArgsFunction. A shell is waiting, so a
// failure only gives no names.
func (c *connection) completeTopics(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if applyDefaults(cmd, nil) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	c.timeout = min(c.timeout, 2*time.Second)
	alias, err := c.open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer func() { _ = alias.Close() }()
	if metadata, err := alias.Metadata(cmd.Context()); err == nil {
		topics := handle.ByTopic(metadata).Column("topic")
		for i := range topics.Len() {
			if name := string(topics.Bytes(i)); strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
