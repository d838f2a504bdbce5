// Command with runs another command beside real servers, which it names in the
// environment. By default that is a one-node Kafka, in $QKAFKA_TEST_BROKERS. A
// server whose variable is set already is not started.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

var (
	onlyRegistry = flag.Bool("registry", false, "start only Apicurio Registry, in $"+cluster.RegistryURL)
	changes      = flag.Bool("cdc", false, "also start Apicurio Registry, PostgreSQL, and Kafka Connect with Debezium")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(arguments []string) error {
	if len(arguments) == 0 {
		return errors.New("usage: with [-registry | -cdc] COMMAND [ARGUMENT...]")
	}
	// An interrupt ends the command, so that the servers' folders are still removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var s servers
	defer s.close()
	var starts sync.WaitGroup
	if *onlyRegistry || *changes {
		starts.Go(func() { s.start(cluster.RegistryURL, cluster.StartRegistry) })
	}
	if *changes {
		starts.Go(func() { s.start(cluster.PostgresURL, cluster.StartPostgres) })
	}
	if !*onlyRegistry && s.startKafka() && *changes {
		s.start(cluster.ConnectURL, func() (*cluster.Server, error) {
			return cluster.StartConnect(os.Getenv(broker.OutsideBrokers))
		})
	}
	starts.Wait()
	if s.err != nil {
		return s.err
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}

// servers holds what has been started, and why the rest was not.
type servers struct {
	mu      sync.Mutex
	closers []func()
	err     error
}

func (s *servers) startKafka() (ok bool) {
	if os.Getenv(broker.OutsideBrokers) != "" {
		return true
	}
	kafka, err := cluster.Start(cluster.Config{})
	if err != nil {
		s.record(nil, err)
		return false
	}
	s.record(kafka.Close, errors.Join(os.Setenv(broker.OutsideBrokers, kafka.Addr()), os.Setenv(cluster.Local, "1")))
	return true
}

func (s *servers) start(variable string, start func() (*cluster.Server, error)) {
	if os.Getenv(variable) != "" {
		return
	}
	server, err := start()
	if err != nil {
		s.record(nil, err)
		return
	}
	s.record(server.Close, os.Setenv(variable, server.URL))
}

func (s *servers) record(closer func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closer != nil {
		s.closers = append(s.closers, closer)
	}
	s.err = errors.Join(s.err, err)
}

func (s *servers) close() {
	for _, closer := range s.closers {
		closer()
	}
}
