package destination

import (
	"context"
	_ "embed" // the q lambda
	"errors"
	"fmt"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

// unlessLate makes a call only before a deadline. It returns whether it did, and the remote's time.
//
//go:embed unless_late.q
var unlessLate string

// clockMaxAge is how long two clocks are trusted not to drift apart.
const clockMaxAge = 10 * time.Second

// remoteClock is a reading of the remote's .z.p, and when it arrived here.
type remoteClock struct {
	stamp   int64
	arrived time.Time
}

// at returns the earliest time that the remote's clock can show at a local time. The
// reading was taken before it arrived, so any delay makes the result earlier.
func (c remoteClock) at(local time.Time) table.Value {
	return table.IntAtom(table.Timestamp, c.stamp+int64(local.Sub(c.arrived)))
}

// callBefore makes a call that the remote refuses after until, and also after the
// timeout: by then the rows may have been sent again, and newer ones after them.
func (c *connection) callBefore(ctx context.Context, until time.Time, items []table.Value) error {
	if time.Since(c.clock.arrived) > clockMaxAge {
		// A null deadline is before any time, so this only reads the clock.
		err := c.callUnlessLate(ctx, table.Timestamp.NullAtom(), nil)
		if !errors.Is(err, ErrLate) {
			return err
		}
	}
	deadline := time.Now().Add(c.timeout)
	if !until.IsZero() && until.Before(deadline) {
		deadline = until
	}
	return c.callUnlessLate(ctx, c.clock.at(deadline), items)
}

func (c *connection) callUnlessLate(ctx context.Context, deadline table.Value, items []table.Value) error {
	response, err := c.call(ctx, qText(unlessLate), deadline, table.Of(items...))
	if err != nil {
		return err
	}
	answer, err := qipc.Decode(response)
	if err != nil {
		return err
	}
	pair, _ := table.Items(answer)
	if len(pair) == 2 {
		inTime, _ := pair[0].(table.Atom)
		stamp, _ := pair[1].(table.Atom)
		if inTime.Type == table.Bool && stamp.Type == table.Timestamp {
			c.clock = remoteClock{stamp.Int(), time.Now()}
			if inTime.Int() == 0 || items == nil {
				return ErrLate
			}
			return nil
		}
	}
	return fmt.Errorf("its .z.pg must return the result of a call, and gave %s", table.Describe(answer))
}
