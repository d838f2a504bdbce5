package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
)

func metaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "meta TOPIC",
		Short:   "Print a topic's columns as a q table definition",
		Long:    "Print the columns and types of a topic's latest messages, as a q table definition to paste.",
		Example: "  qkafka meta -b localhost:9092 trades\n  qkafka meta trades --types size=i --meta offset,msgtime",
		Args:    oneTopic,
	}
	conn, decoding := addConnectionFlags(cmd), addOptionFlags(cmd, option.ReadFlag)
	sample := cmd.Flags().Int64("sample", 100, "how many messages to decode from the end of each partition")
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := decoding()
		if err != nil {
			return err
		}
		if *sample < 1 {
			return errors.New("--sample must be at least 1")
		}
		return conn.runInterruptibly(cmd.Context(), func(alias *handle.Alias) error {
			return printDefinition(cmd.Context(), alias, handle.ReadRequest{Topic: args[0], Options: options.Dict(), Sample: *sample, OnlyNamedMeta: true})
		})
	}
	return cmd
}

func printDefinition(ctx context.Context, alias *handle.Alias, request handle.ReadRequest) error {
	read, err := alias.Read(ctx, request)
	if err != nil {
		return err
	}
	sample, err := read.All(ctx)
	if err != nil {
		return err
	}
	if len(sample.Pieces[0].Names) == 0 {
		return fmt.Errorf("%s has no message to take columns from", request.Topic)
	}
	_, err = fmt.Println(text.Definition(request.Topic, sample.Rows()))
	return err
}
