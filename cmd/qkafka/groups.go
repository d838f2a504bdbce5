package main

import (
	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

func groupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "groups [GROUP]",
		Short:   "List the consumer groups, with their state, members and partitions",
		Example: "  qkafka groups -b localhost:9092\n  qkafka groups rdb --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.printTable(cmd.Context(), out, func(alias *handle.Alias) (*table.Table, error) {
			if len(args) == 0 {
				return alias.Groups(cmd.Context())
			}
			return alias.Group(cmd.Context(), args[0])
		})
	}
	return cmd
}
