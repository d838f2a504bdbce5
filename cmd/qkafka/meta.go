package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func metaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "meta TOPIC",
		Short:   "Print a topic's columns as a q table definition",
		Long:    "Print the columns and types of a topic's latest messages, as a q table definition to paste.\nText with few distinct values is proposed as symbols, unless its type is declared.",
		Example: "  qkafka meta -b localhost:9092 trades\n  qkafka meta trades --types size=i --meta offset,msgtime",
		Args:    oneTopic,
	}
	conn, decoding := addConnectionFlags(cmd), addOptionFlags(cmd, option.ReadFlag)
	sample := cmd.Flags().Int64("sample", 1000, "how many messages to decode from the end of each partition")
	groupFlags(cmd, connectionFlags, flagGroup{"Sampling", "sample ignore-errors"}, decodingFlags, columnFlags, changeFlags)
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
	rows, declared := sample.Rows(), declaredColumns(option.From(request.Options))
	for c, column := range rows.Columns {
		if !slices.Contains(declared, rows.Names[c]) && text.SuitsSymbols(column) {
			rows.Columns[c] = table.NewVector(table.Symbol)
		}
	}
	_, err = fmt.Println(text.Definition(request.Topic, rows))
	return err
}

func declaredColumns(options *option.Set) (declared []string) {
	for _, o := range []*option.Option{option.Types.Option, option.Template.Option} {
		value, _ := o.Get(options)
		names, _, _ := option.Entries(value)
		declared = append(declared, names...)
	}
	return declared
}
