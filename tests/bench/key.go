package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// keyedJSON is the format of JSON trades that have their symbol as the message key.
const keyedJSON = "keyed-json"

// keyCase times whole processes on a keyed topic. One key is a five-hundredth of it.
func keyCase() benchCase {
	fetchHost := func() ([]string, error) {
		if _, err := ourFetch(); err != nil {
			return nil, err
		}
		return shell()()
	}
	return benchCase{
		name: "key", headline: rate, untracked: runKeyed,
		sides: []side{
			{name: "one-key", host: shell(), mode: "exec " + readCommand + "json --key " + trade.Symbols[0]},
			{name: "count", host: shell(), mode: "exec " + readCommand + "json --count"},
			{name: "fetch", host: fetchHost, mode: "exec " + outputFolder + `fetch "$1" "$2"`},
		},
		targets: []target{
			{metric: rate, side: "one-key", against: "fetch", atLeast: 0.8},
			{metric: rate, side: "count", against: "fetch", atLeast: 0.8},
		},
	}
}

var ourFetch = built("fetch", func(out string) error {
	_, err := output("go", "build", "-o", out, "./"+sourceFolder+"fetch")
	return err
})

func runKeyed(c *cluster, s side) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	const noCopies = 0 // which no other stock has
	rows := times(1)(c.opts.messages)
	stock := c.stocked[[2]int{rows, noCopies}]
	if stock == nil {
		stock, err = c.newStockAs(keyedJSON, rows)
		if err != nil {
			return nil, err
		}
		c.stocked[[2]int{rows, noCopies}] = stock
	}
	var printed strings.Builder
	measured, err := timeScript(c, append(program, s.mode, s.name, c.addr, stock.topic), &printed, stock.holds.rows)
	if err != nil {
		return nil, err
	}
	got, want := strings.TrimSpace(printed.String()), rows
	if s.name == "one-key" {
		got, want = strconv.Itoa(strings.Count(got, `"sym":"`+trade.Symbols[0]+`"`)), tradesIn(trade.Symbols[0], rows)
		if lines := strings.Count(printed.String(), "\n"); lines != want {
			return nil, fmt.Errorf("printed %d lines, want %d", lines, want)
		}
	}
	if got != strconv.Itoa(want) {
		return nil, fmt.Errorf("counted %.40s, want %d", got, want)
	}
	return measured, nil
}

func tradesIn(symbol string, rows int) (count int) {
	for i := range rows {
		if trade.Nth(i).Sym == symbol {
			count++
		}
	}
	return count
}
