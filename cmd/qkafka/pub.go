package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/load"
)

// newTopicGraceMS lets a broker create a topic on demand. librdkafka's own 30 s
// outlast the timeout, which would hide that the topic does not exist.
const newTopicGraceMS = "2000"

func pubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pub TOPIC [FILE]",
		Short: "Publish JSON lines, a JSON array, CSV or raw lines",
		Long: `Publish each record of a file, or of standard input, as one message.

JSON objects go out as they were written. A CSV row becomes a JSON object, in
which unquoted numbers are numbers and each column has one type. Under --format raw
each line is a message, and -K splits a key from it.

A file is checked whole before anything is sent; a pipe is sent as it comes.
The status is 0 only if there were records and all were delivered.`,
		Example: `  qkafka pub -b localhost:9092 trades trades.csv --key sym
  qkafka pub trades export.csv --skip 1 --decimal comma --dateformat %d/%m/%Y
  qkafka pub trades trades.csv --types sym=s,px=f --encode q
  qkafka pub notes lines.txt --format raw -K :
  tail -f trades.jsonl | qkafka pub trades --headers source=feed`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("want a topic and at most one file (see qkafka pub --help)")
			}
			return nil
		},
	}
	conn := addConnectionFlags(cmd)
	key := cmd.Flags().StringP("key", "k", "", option.KeyColumn.Help)
	var raw load.RawLines
	cmd.Flags().StringVarP(&raw.KeyDelimiter, "key-delimiter", "K", "", "under --format raw, the `text` that ends each line's key, such as : or \\t")
	cmd.Flags().BoolVarP(&raw.EmptyIsNull, "empty-is-null", "Z", false, "under -K, send an empty key or value as null")
	fileOptions, publishOptions := addOptionFlags(cmd, option.PubFlag|option.ForFile), addOptionFlags(cmd, option.PubFlag|option.ForPublish)
	groupFlags(cmd, connectionFlags,
		flagGroup{"Reading the file", "format skip"},
		flagGroup{"Reading CSV", "delimiter names types nulls decimal dateformat totals unguard"},
		flagGroup{"Reading raw lines", "key-delimiter empty-is-null"},
		flagGroup{"Making messages", "key timecol partition headers encode subject register"})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reading, readingErr := fileOptions()
		publishing, err := publishOptions()
		if err := errors.Join(readingErr, err); err != nil {
			return err
		}
		if *key != "" {
			publishing.Apply(option.KeyColumn.Is(*key))
		}
		if cmd.Flags().Changed("key-delimiter") {
			raw.KeyDelimiter, err = parseKeyDelimiter(raw.KeyDelimiter)
			if err != nil {
				return err
			}
		}
		file := os.Stdin
		if len(args) == 2 && args[1] != "-" {
			file, err = os.Open(args[1])
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
		}
		conn.defaults = map[string]string{"topic.metadata.propagation.max.ms": newTopicGraceMS}
		alias, err := conn.open()
		if err != nil {
			return err
		}
		err = load.File(cmd.Context(), alias, args[0], file, reading, publishing, raw)
		if handle.IsUnknownTopic(err) && !cmd.Flags().Changed("partition") {
			return fmt.Errorf("%w; check the name, or run: qkafka topic create %s --partitions 1", err, args[0])
		}
		return err
	}
	return cmd
}

// parseKeyDelimiter reads escapes such as \t and \x1f.
func parseKeyDelimiter(text string) (string, error) {
	if text == `\` {
		return text, nil
	}
	delimiter, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	if err != nil || delimiter == "" || strings.Contains(delimiter, "\n") {
		return "", errors.New(`-K: want text with no line end, in which \t is a tab, \xNN a byte and \\ a backslash`)
	}
	return delimiter, nil
}
