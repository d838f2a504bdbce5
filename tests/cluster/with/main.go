// Command with runs another command beside a one-node Kafka, which it names in
// $QKAFKA_TEST_BROKERS. If that is set already, it starts no Kafka.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(arguments []string) error {
	if len(arguments) == 0 {
		return errors.New("usage: with COMMAND [ARGUMENT...]")
	}
	// An interrupt ends the command, so that the node's folder is still removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if os.Getenv(broker.OutsideBrokers) == "" {
		kafka, err := cluster.Start(cluster.Config{})
		if err != nil {
			return err
		}
		defer kafka.Close()
		command.Env = append(os.Environ(), broker.OutsideBrokers+"="+kafka.Addr(), cluster.Local+"=1")
	}
	return command.Run()
}
