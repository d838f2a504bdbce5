package main

import (
	"slices"
	"strings"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// whereCase selects the trades of 1% of the symbols, against reading them all and then selecting.
func whereCase() benchCase {
	return benchCase{
		name: "where", headline: rate,
		sides: []side{
			{"q-select", oursQ, "pushed", withWantedSymbols},
			{"q-select-no-types", oursQ, "sniffed", withWantedSymbols},
			{"q-read-then-select", oursQ, "afterwards", withWantedSymbols},
		},
		targets: []target{
			{metric: rate, side: "q-select", against: "q-read-then-select", atLeast: 2},
			{metric: addedMemory, side: "q-select", against: "q-read-then-select", atMost: 0.1},
			{metric: rate, side: "q-select-no-types", against: "q-read-then-select"},
		},
	}
}

func withWantedSymbols(c *cluster) (*trial, error) {
	s, err := c.sharedStock(c.opts.messages)
	if err != nil {
		return nil, err
	}
	wanted := trade.Symbols[:len(trade.Symbols)/100]
	t := c.newTrial(s)
	t.env["WANTED"], t.timedRows, t.want = strings.Join(wanted, " "), int(s.holds.rows), tally{}
	for i := range t.timedRows {
		if row := trade.Nth(i); slices.Contains(wanted, row.Sym) {
			t.want.add(row, nil)
		}
	}
	return t, nil
}
