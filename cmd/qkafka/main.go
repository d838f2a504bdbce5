// Command qkafka is the command line of qkafka. Each subcommand turns its flags
// into one call to a package.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
)

// version is the release that --version reports.
const version = "0.2.0"

func main() {
	handle.PaceGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	cmd, err := rootCommand().ExecuteContextC(ctx)
	stop()
	if errors.Is(err, errInterrupted) {
		os.Exit(128 + int(syscall.SIGINT))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "qkafka:", redacted(cmd, err))
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "qkafka",
		Short:             "Kafka as tables",
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: applyDefaults,
		Long: `Kafka as tables: look at a topic, load a file, or run ingestion as a service.

A flag that is not given is taken from its QKAFKA_ variable (QKAFKA_BROKERS for
--brokers), and else from the config file.`,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.PersistentFlags().String("config", "", "a YAML `file` of flag: value")
	root.SetGlobalNormalizationFunc(normalizeFlagName)
	root.AddCommand(brokerCommand(), pubCommand(), ingestCommand(), seekCommand())
	root.AddCommand(topicsCommand(), lagCommand(), metaCommand(), readCommand())
	root.AddCommand(groupsCommand(), topicCommand(), replayCommand())
	return root
}

func oneTopic(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one topic, got %d (see %s --help)", len(args), cmd.CommandPath())
	}
	return nil
}
