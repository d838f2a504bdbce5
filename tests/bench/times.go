package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// In a topic of the format timed, trade i is JSON stamped i steps after timedStart. No two
// share a time, so a merge changes partition at every message.
const (
	timed      = "timed"
	stepMillis = 10
)

// timedStart is recent, so that retention leaves the topic alone.
var timedStart = time.Now().Add(-24 * time.Hour).UnixMilli()

func orderCase() benchCase {
	whole := func(c *cluster) (*trial, error) {
		s, err := c.timedStock(c.opts.messages)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s)
		t.timedRows = c.opts.messages
		return t, nil
	}
	return benchCase{
		name: "order", headline: rate,
		sides:   []side{{"c-ordered", oursC, "ordered", whole}, {"c-read", oursC, "read", whole}},
		targets: []target{{metric: rate, side: "c-ordered", against: "c-read", atLeast: 0.7}},
	}
}

func latenessCase() benchCase {
	return benchCase{
		name: "lateness", headline: callTime,
		sides:   []side{{"q-large", oursQ, "minute", minutes(times(1))}, {"q-small", oursQ, "minute", minutes(times(0.01))}},
		targets: []target{{metric: callTime, side: "q-large", against: "q-small", atMost: 2}},
	}
}

// minutes has a side read one-minute windows from all over a topic.
func minutes(size size) preparer {
	const calls, width = 20, 60_000 / stepMillis
	return func(c *cluster) (*trial, error) {
		rows := max(size(c.opts.messages), width)
		s, err := c.timedStock(rows)
		if err != nil {
			return nil, err
		}
		t := c.newTrial(s)
		t.want, t.calls = tally{}, calls
		var starts []string
		for call := range calls {
			first := (rows - width) * call / calls
			starts = append(starts, fmt.Sprint(timedStart+int64(first)*stepMillis))
			for i := first; i < first+width; i++ {
				t.want.add(trade.Nth(i), nil)
			}
		}
		t.env["STARTS"] = strings.Join(starts, " ")
		return t, nil
	}
}

func (c *cluster) timedStock(rows int) (*stock, error) {
	const noCopies = 0 // no stock of untimed trades has this key
	key := [2]int{rows, noCopies}
	if c.stocked[key] == nil {
		s, err := c.newStockAs(timed, rows)
		if err != nil {
			return nil, err
		}
		c.stocked[key] = s
	}
	return c.stocked[key], nil
}
