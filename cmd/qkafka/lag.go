package main

import (
	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

func lagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lag [--group GROUP] [TOPIC...]",
		Short: "Show how far consumer groups are behind",
		Long: `Show how far a group's commits are behind, by partition, without joining it.
lag is in messages, and seconds is the age of the first message that is waiting.
With no group, show them all. With no topic, show those that it has committed to.`,
		Example: "  qkafka lag -b localhost:9092\n  qkafka lag -G rdb trades quotes --format csv",
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	conn.addGroupFlag(cmd)
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, topics []string) error {
		return conn.printTable(cmd.Context(), out, func(alias *handle.Alias) (*table.Table, error) {
			return alias.LagReport(cmd.Context(), topics)
		})
	}
	return cmd
}
