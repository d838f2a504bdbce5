package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func readCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read TOPIC",
		Short: "Print a topic's messages as rows",
		Long: `Print a topic's messages as rows, by partition and offset, up to where it ends now.
No group is joined, and nothing is committed.

Rows start with topic, partition, offset, msgtime and msgkey, unless --meta names
others, or none. --format raw prints each payload undecoded, on a line.
--format arrow writes typed columns as an Arrow IPC stream.`,
		Example: `  qkafka read -b localhost:9092 trades --tail 10 --follow
  qkafka read trades -p 0,2-3 -o 1000-1999 --headers
  qkafka read trades --msgtime 2026-01-05T09:30:00Z --meta none --format csv > trades.csv
  qkafka read trades --filter sym=AAPL,MSFT --select time,px
  qkafka read positions --last --count
  qkafka read trades --format raw -c 100`,
		Args: oneTopic,
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd, slices.Concat(text.Formats, []string{"raw"}, slices.Sorted(maps.Keys(binaryFormats)))...)
	decoding, putBounds := addOptionFlags(cmd, option.ReadFlag), addBoundFlags(cmd)
	choosing := addFlagsFor(cmd, option.MessageKeys.Option, option.Filter.Option, option.Last.Option)
	request := handle.ReadRequest{Chunked: true, OnlyNamedMeta: true, AsSent: true}
	flags := cmd.Flags()
	flags.BoolVar(&request.Follow, "follow", false, "go on to print new messages, until interrupted")
	flags.Int64Var(&request.PerPartition, "limit-per-partition", 0, "take only the first `n` messages of each partition")
	headers := flags.Bool("headers", false, "add the column headers")
	flags.StringSliceVar(&request.Select, "select", nil, "print only these `columns`, in this order")
	count := flags.Bool("count", false, "print only the number of messages, or of rows given --filter or a decoding flag")
	groupFlags(cmd, connectionFlags,
		flagGroup{"Choosing messages", "partition offset msgtime until lateness tail limit limit-per-partition key filter last follow ignore-errors"},
		flagGroup{"Output", "format select count order headers"},
		decodingFlags, columnFlags, changeFlags)
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("limit-per-partition") && request.PerPartition < 1 {
			return errors.New("--limit-per-partition must be at least 1")
		}
		options, err := decoding()
		chosen, chosenErr := choosing()
		if err := errors.Join(err, chosenErr, checkSelect(cmd, request.Select, out, *count)); err != nil {
			return err
		}
		decodes := option.Filter.Given(chosen) || !options.IsEmpty() && out.format != "raw"
		if out.format == "raw" && !decodes {
			options = option.Of(option.Decode.Is("bytes"))
		} else {
			putMessageColumns(options, *headers || slices.Contains(request.Select, "headers"))
		}
		options.Inherit(chosen, option.All(option.ForRead)...)
		if err := putBounds(options); err != nil {
			return err
		}
		request.Topic, request.Options = args[0], options.Dict()
		if hasChanges(options) {
			if out.format == "raw" {
				return errors.New("--format raw prints messages, and under --cdc or --tombstones delete --filter picks the rows that remain: use --format json")
			}
			// A later message can replace or delete any row, and keys are compared by their types.
			request.Chunked, request.AsSent = false, false
		}
		if *count {
			return conn.runInterruptibly(cmd.Context(), func(alias *handle.Alias) error { return printCount(cmd.Context(), alias, request, decodes) })
		}
		request.Check = text.CheckFor(out.effectiveFormat())
		return conn.runInterruptibly(cmd.Context(), func(alias *handle.Alias) error { return printRead(cmd.Context(), alias, request, out) })
	}
	return cmd
}

func hasChanges(options *option.Set) bool {
	rule, _ := option.Tombstones.Get(options)
	word, _ := table.Text(rule)
	return word == "delete" || option.CDC.Given(options)
}

func checkSelect(cmd *cobra.Command, columns []string, out *output, count bool) error {
	switch follows, _ := cmd.Flags().GetBool("follow"); {
	case count && follows:
		return errors.New("--count prints at the end, and --follow has none")
	case !cmd.Flags().Changed("select"):
		return nil
	case count || out.format == "raw":
		return errors.New("--select names columns, and --count and --format raw print none")
	case len(columns) == 0 || slices.Contains(columns, ""):
		return errors.New("--select: want the names of columns, such as sym,px")
	case len(slices.Compact(slices.Sorted(slices.Values(columns)))) < len(columns):
		return errors.New("--select names a column twice")
	default:
		return nil
	}
}

// rowCounter is a writer that only counts.
type rowCounter struct{ count int }

func (c *rowCounter) Write(rows *table.Table) error {
	c.count += rows.Len()
	return nil
}

func (*rowCounter) Flush() error { return nil }

// printCount fetches the messages, since compaction and transactions leave offsets that hold none.
func printCount(ctx context.Context, alias *handle.Alias, request handle.ReadRequest, decodes bool) error {
	var rows rowCounter
	messages := 0
	if !decodes {
		request.Undecoded = func(ms *table.Messages) error {
			messages += ms.Len()
			return nil
		}
	} else if names, _ := option.Meta.Get(option.From(request.Options)); hasOffset(names) {
		request.Only = []string{} // offset is built all the same, and gives the rows a length
	}
	read, err := alias.Read(ctx, request)
	if err != nil {
		return err
	}
	progress := newReadProgress()
	err = read.CopyTo(ctx, &rows, func(count int, share float64) { progress.show(count+messages, share) })
	progress.erase()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(stdout(), messages+rows.count)
	return unlessPipeClosed(err)
}

func hasOffset(meta table.Value) bool {
	names, _ := option.Texts(meta)
	return slices.Contains(names, "offset")
}

func putMessageColumns(options *option.Set, headers bool) {
	names := slices.DeleteFunc(handle.MessageColumns(), func(name string) bool { return name == "headers" })
	if value, given := option.Meta.Get(options); given {
		var ok bool
		names, ok = option.Texts(value)
		if !ok {
			return // the read reports the bad value
		}
	} else if option.Template.Given(options) {
		names = nil
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "none" })
	if headers && !slices.Contains(names, "headers") {
		names = append(names, "headers")
	}
	options.Apply(option.Meta.Is(names))
}

func printRead(ctx context.Context, alias *handle.Alias, request handle.ReadRequest, out *output) error {
	progress := newReadProgress()
	defer progress.erase()
	var copyAll func(*handle.Read) error
	if out.format == "raw" {
		values := text.NewValueWriter(stdout())
		request.Undecoded = values.Write
		copyAll = func(read *handle.Read) error {
			return read.Drain(ctx, func(share float64) { progress.show(values.Count(), share) })
		}
	} else if binaryFormats[out.format] != nil {
		var err error
		copyAll, err = binaryCopier(ctx, out.format, &request, progress.show)
		if err != nil {
			return err
		}
	} else {
		w, err := out.writer()
		if err != nil {
			return err
		}
		copyAll = func(read *handle.Read) error { return read.CopyTo(ctx, w, progress.show) }
	}
	read, err := alias.Read(ctx, request)
	if errors.Is(err, context.Canceled) && request.Follow {
		return nil
	} else if err != nil {
		return err
	}
	err = copyAll(read)
	switch {
	case errors.Is(err, text.ErrColumnsChanged):
		return fmt.Errorf("%w; declare it with --types COLUMN=LETTER, fix the columns with --template, or use --format json", err)
	case errors.Is(err, context.Canceled) && request.Follow:
		return nil // an interrupt is the normal end of --follow
	default:
		return unlessPipeClosed(err)
	}
}
