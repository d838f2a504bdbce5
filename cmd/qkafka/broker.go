package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/internal/devbroker"
)

func brokerCommand() *cobra.Command {
	var (
		cfg    devbroker.Config
		topics []string
	)
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run an in-memory development broker on loopback",
		Long: "Run an in-memory Kafka broker on 127.0.0.1 until interrupted.\n" +
			"It prints \"listening on 127.0.0.1:N\" when ready, and keeps nothing when it stops.",
		Example: "  qkafka broker --port 9092 --topic trades:4 --topic quotes",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q: give each topic its own --topic", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, spec := range topics {
				topic, err := devbroker.ParseTopic(spec)
				if err != nil {
					return err
				}
				cfg.Topics = append(cfg.Topics, topic)
			}
			return serveUntilInterrupted(cmd, cfg)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&cfg.Port, "port", 9092, "port to listen on; 0 picks a free one")
	flags.StringArrayVar(&topics, "topic", nil, "topic to create, as `name[:partitions]`; may be repeated")
	flags.BoolVar(&cfg.AutoCreate, "auto-create", false, "create an unknown topic when a producer asks for it")
	return cmd
}

func serveUntilInterrupted(cmd *cobra.Command, cfg devbroker.Config) error {
	broker, err := devbroker.Start(cfg)
	if err != nil {
		return err
	}
	defer broker.Close()
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), "listening on", broker.Addr()); err != nil {
		return err
	}
	<-cmd.Context().Done()
	return nil
}
