package main

import (
	"context"
	"errors"
	"time"

	"github.com/qkafka/qkafka/handle"
)

// errInterrupted ends the command with no message, but not as a success: its
// output may be only a part.
var errInterrupted = errors.New("interrupted")

// runInterruptibly opens an alias for work. A second after an interrupt it abandons
// work, which may be blocked on a full pipe, so work must not publish.
func (c *connection) runInterruptibly(ctx context.Context, work func(*handle.Alias) error) error {
	alias, err := c.open()
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		err := work(alias)
		_ = alias.Close() // nothing is queued, so nothing can be lost
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		const timeToFinishOutput = time.Second
		select {
		case err = <-done:
		case <-time.After(timeToFinishOutput):
			err = ctx.Err()
		}
	}
	if errors.Is(err, context.Canceled) {
		return errInterrupted
	}
	return err
}
