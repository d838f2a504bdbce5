package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DEAD_LETTER_TOPIC",
		Short: "Send dead letters back to their topics",
		Long: `Send each dead letter back to its topic and partition, with its bytes, key, headers
and time, and print how many went to each topic.

Every group on that topic sees the message again, not only the one that rejected it.

No letter is sent twice, even if a replay is killed or two run at once. The progress
is kept in the topic qkafka-replay-DEAD_LETTER_TOPIC, which the first replay creates.`,
		Example: "  qkafka replay trades.dead -b localhost:9092 --dry-run\n  qkafka replay trades.dead --default-topic trades",
		Args:    oneTopic,
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, "table", "csv", "json")
	var request handle.ReplayRequest
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "check and count the letters, and send none")
	cmd.Flags().StringVar(&request.DefaultTopic, "default-topic", "", "the `topic` for letters that have no header qkafka.topic")
	skip := cmd.Flags().Bool("skip-unsendable", false, "name each letter that cannot be sent, and pass over it for good")
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := out.writer(); err != nil {
			return fmt.Errorf("nothing was sent: %w", err)
		}
		request.Topic = args[0]
		if *skip {
			request.Skip = func(err error) { fmt.Fprintln(os.Stderr, "qkafka: skipping", err) }
		}
		// These come last, to override the settings that a file shares with other programs.
		for key, value := range handle.ReplayCfg(request.Topic) {
			conn.pairs = append(conn.pairs, key+"="+value)
		}
		alias, err := conn.open()
		if err != nil {
			return err
		}
		defer func() { _ = alias.Close() }() // each transaction has had its own error
		sent, err := alias.Replay(cmd.Context(), request)
		if err == nil || sent.Len() > 0 {
			err = errors.Join(err, out.print(sent))
		}
		switch {
		case errors.Is(err, context.Canceled):
			return errInterrupted
		case errors.Is(err, handle.ErrUnsendable):
			return fmt.Errorf("%w; or pass over such letters with --skip-unsendable", err)
		default:
			return err
		}
	}
	return cmd
}
