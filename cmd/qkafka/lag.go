package main

import (
	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

func lagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lag --group GROUP [TOPIC...]",
		Short: "Show how far a consumer group is behind",
		Long: `Show how far a group's commits are behind, by partition, without joining it.
With no topic, show those that it has committed to.`,
		Example: "  qkafka lag -b localhost:9092 --group rdb\n  qkafka lag -G rdb trades quotes --format csv",
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	conn.addGroupFlag(cmd)
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, topics []string) error {
		return conn.printTable(cmd.Context(), out, func(alias *handle.Alias) (*table.Table, error) { return alias.Lag(cmd.Context(), topics) })
	}
	return cmd
}
