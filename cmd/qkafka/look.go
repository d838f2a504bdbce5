package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// errInterrupted ends the command with no message, but not as a success: its
// output may be only a part.
var errInterrupted = errors.New("interrupted")

// look runs work that only reads, and so can be abandoned on an interrupt while
// it waits for a broker or for a full pipe.
func (c *connection) look(ctx context.Context, work func(*handle.Alias) error) error {
	alias, err := c.open()
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		err := work(alias)
		_ = alias.Close() // it has published and committed nothing
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		const timeToEndTheLine = time.Second
		select {
		case err = <-done:
		case <-time.After(timeToEndTheLine):
			err = ctx.Err()
		}
	}
	if errors.Is(err, context.Canceled) {
		return errInterrupted
	}
	return err
}

// show prints the table that ask gives.
func (c *connection) show(ctx context.Context, out *output, ask func(*handle.Alias) (*table.Table, error)) error {
	return c.look(ctx, func(alias *handle.Alias) error {
		rows, err := ask(alias)
		if err != nil {
			return err
		}
		return out.print(rows)
	})
}

func oneTopic(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one topic, got %d (see %s --help)", len(args), cmd.CommandPath())
	}
	return nil
}
