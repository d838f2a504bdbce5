package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func seekCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "seek TOPIC --group GROUP --to beginning|end|TIME",
		Short: "Move a consumer group's offsets",
		Long: `Move a group's offsets in every partition of a topic, and print where each was
and where it is now. A group that has members is refused: stop them first.`,
		Example: "  qkafka seek trades -b localhost:9092 -G feed --to beginning\n  qkafka seek trades -G feed --to 2026-01-05T09:30:00Z --dry-run",
		Args:    oneTopic,
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	conn.addGroupFlag(cmd)
	where := cmd.Flags().String("to", "", "`where`: beginning, end, or a time such as 2026-01-05T09:30:00Z, 09:30 (today, UTC) or -15m")
	dryRun := cmd.Flags().Bool("dry-run", false, "print the moves, and make none")
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, ok := seekTarget(*where)
		if !ok {
			// It is not quoted: QKAFKA_TO may hold ingest's destination, with its password.
			return errors.New("give --to beginning, --to end, or a time such as --to 2026-01-05T09:30:00Z")
		}
		if _, err := out.writer(); err != nil {
			return fmt.Errorf("nothing was moved: %w", err)
		}
		return conn.printTable(cmd.Context(), out, func(alias *handle.Alias) (*table.Table, error) {
			if !alias.HasGroup() {
				return nil, errors.New("no group is named: give --group")
			}
			// A move that has begun is given time to finish and be printed.
			return alias.SeekGroup(context.WithoutCancel(cmd.Context()), args[0], to, *dryRun)
		})
	}
	return cmd
}

func seekTarget(where string) (table.Value, bool) {
	if where == "beginning" || where == "end" {
		return table.Sym(where), true
	}
	stamp, ok := option.Timestamp(table.String(fullTime(where, time.Now())))
	return table.IntAtom(table.Timestamp, stamp), ok && stamp != table.Timestamp.Null()
}
