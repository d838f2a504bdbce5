package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/ingest"
	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/internal/option"
)

func ingestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingest TOPIC... --group GROUP --to DESTINATION",
		Short: "Move topics into kdb+ or files, as a service",
		Long: `Move topics into kdb+ or files. Offsets move only once a batch has been answered
or synced. A destination that is down is tried again; a batch that is held ends the
run with status 1. SIGTERM finishes the batch, commits and exits 0.`,
		Example: `  qkafka ingest trades -b localhost:9092 --group feed --to kdb://localhost:5010/trade
  qkafka ingest trades -b localhost:9092 --checkpoint trades.json --to file://archive --format json --stop-at-end
  qkafka ingest trades -b localhost:9092 --group lake --to file://lake --format parquet --partition-by date`,
		Args: cobra.MinimumNArgs(1),
	}
	connection, options, flags := addConnectionFlags(cmd), addOptionFlags(cmd, option.IngestFlag), cmd.Flags()
	connection.addGroupFlag(cmd)
	var job ingest.Job
	var to destination.Config
	flags.StringVar(&to.URL, "to", "", "the `destination`: kdb://host:port/table or file://dir")
	flags.StringVar(&to.Function, "function", "", "the `name` of the function that kdb+ calls with each batch (default .u.upd, or upsert for a keyed table)")
	flags.StringVar(&to.User, "user", "", "the kdb+ user's `name`")
	flags.StringVar(&to.Password, "password", "", "the kdb+ `password`; prefer QKAFKA_PASSWORD, which ps does not show")
	flags.BoolVar(&to.TLS, "tls", false, "connect to kdb+ over TLS")
	flags.StringVar(&to.CAFile, "ca-file", "", "a `file` of the authorities that may sign the certificate of kdb+; implies --tls")
	flags.DurationVar(&to.Timeout, "call-timeout", 0, fmt.Sprintf("how long kdb+ may take over a batch before it is sent again (default %s)", shortDuration(destination.DefaultTimeout)))
	flags.StringVar(&to.Format, "format", "", fmt.Sprintf("the files' `format`: csv, json or parquet (default %q)", destination.DefaultFormat))
	flags.StringVar(&to.PartitionBy, "partition-by", "", "given `date`, put Parquet files in a folder for each UTC day of message time")
	flags.Int64Var(&to.RollBytes, "roll-bytes", 0, fmt.Sprintf("start a new file at this many `bytes` (default %d, or %d MiB)", destination.DefaultRollBytes, destination.DefaultRollBytes>>20))
	flags.DurationVar(&to.RollEvery, "roll-every", 0, fmt.Sprintf("start a new file after this long (default %s, or %s for Parquet)",
		shortDuration(destination.DefaultRollEvery), shortDuration(destination.DefaultParquetRollEvery)))
	flags.BoolVar(&job.Raw, "raw", false, "land each payload whole, in a column data, beside its message columns")
	flags.Int64Var(&job.BatchSize, "batch-size", handle.MaxBatchMessages, "at most `n` messages in a batch")
	flags.DurationVar(&job.BatchWait, "batch-wait", 0, "how long a batch may wait to fill (default no wait)")
	flags.StringVar(&job.Checkpoint, "checkpoint", "", "keep the offsets in this `file`, and join no group")
	flags.Int64Var(&job.StopAfter, "stop-after", 0, "stop after `n` messages")
	flags.BoolVar(&job.StopAtEnd, "stop-at-end", false, "stop once the messages that are there now are done")
	flags.DurationVar(&job.StopIdle, "stop-idle", 0, "stop after this long with no message")
	flags.Int64Var(&job.MaxRejects, "max-rejects", -1, "pass over up to `n` bad messages, and fail at the next (default none, or no limit under --ignore-errors or --dead-letter)")
	flags.Lookup("max-rejects").DefValue = "0" // so that --help does not show the -1 that stands for "not given"
	flags.StringVar(&job.Metrics, "metrics", "", "serve /metrics and /health at this `host:port`")
	flags.BoolVar(&job.DryRun, "dry-run", false, "decode to the end of the topics; write, join and commit nothing")
	asJSON := flags.Bool("log-json", false, "log JSON lines, in place of key=value")
	groupFlags(cmd, connectionFlags,
		flagGroup{"Destination and position", "to group checkpoint start"},
		flagGroup{"Writing to kdb+", "function user password tls ca-file call-timeout"},
		flagGroup{"Writing files", "format partition-by roll-bytes roll-every"},
		flagGroup{"Choosing messages", "key filter"},
		flagGroup{decodingFlags.title, decodingFlags.names + " raw"}, columnFlags, changeFlags,
		flagGroup{"Bad messages", "max-rejects ignore-errors dead-letter"},
		flagGroup{"Batches", "batch-size batch-wait"},
		flagGroup{"Stopping", "stop-after stop-at-end stop-idle dry-run"},
		flagGroup{"Monitoring", "metrics log-json"})

	cmd.RunE = func(cmd *cobra.Command, topics []string) (err error) {
		switch {
		case to.URL == "":
			return errors.New("give --to kdb://host:port/table or --to file://dir")
		case job.BatchSize < 1 || min(job.StopAfter, int64(job.StopIdle), int64(job.BatchWait)) < 0:
			return errors.New("--batch-size must be above 0, and --batch-wait, --stop-after and --stop-idle not below")
		}
		job.Topics, job.Log = topics, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		if *asJSON {
			job.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		}
		job.Options, err = options()
		if err != nil {
			return err
		}
		to.DryRun, to.SeveralTopics = job.DryRun, len(topics) > 1 || strings.HasPrefix(topics[0], "^")
		job.To, err = destination.New(to)
		if err != nil {
			return err
		}
		alias, err := connection.open()
		if err != nil {
			return err
		}
		if !alias.HasGroup() && job.Checkpoint == "" && !job.DryRun {
			return errors.New("the offsets need a home: give --group or --checkpoint")
		}
		return ingest.Run(cmd.Context(), alias, job)
	}
	return cmd
}
