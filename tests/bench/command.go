package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

var errNoKcat = errors.New("no kcat or no jq found by PATH")

const tradeFields = "time,sym,px,size,bid,ask,id"

const readCommand = `build/qkafka read -b "$1" "$2" --format `

// commandCase times whole pipelines, from their start to their exit, into a file.
func commandCase() benchCase {
	return benchCase{
		name: "command", headline: rate, untracked: pipeline(times(1), checkRaw), slow: []string{"kcat"},
		sides: []side{
			{name: "read-raw", host: shell(), mode: readCommand + "raw"},
			{name: "kcat", host: shell("kcat"), mode: kcatCommand()},
		},
		targets: []target{{metric: rate, side: "read-raw", against: "kcat", atLeast: 3}},
	}
}

func csvCase() benchCase {
	jq := "jq -r '[." + strings.ReplaceAll(tradeFields, ",", ",.") + "]|@csv'"
	return benchCase{
		name: "csv", headline: rate, untracked: pipeline(times(0.125), checkCSV), slow: []string{"kcat-jq-csv"},
		sides: []side{
			{name: "read-csv", host: shell(), mode: readCommand + "csv --meta none"},
			{name: "kcat-jq-csv", host: shell("kcat", "jq"), mode: "echo " + tradeFields + "; " + kcatCommand() + " | " + jq},
		},
		targets: []target{{metric: rate, side: "read-csv", against: "kcat-jq-csv", atLeast: 5}},
	}
}

func kcatCommand() string {
	settings := maps.Clone(baselineTuning)
	settings["fetch.wait.max.ms"] = "1" // as our reads have it
	// Debian's librdkafka lacks this key, and sleeps for a second on a full queue.
	// So that kcat never does, its queue has room for everything.
	delete(settings, "fetch.queue.backoff.ms")
	settings["queued.min.messages"], settings["queued.max.messages.kbytes"] = "10000000", "2097151"
	kcat := `kcat -C -q -e -o beginning -b "$1" -t "$2"`
	for key, value := range settings {
		kcat += " -X " + key + "=" + value
	}
	return kcat
}

// shell is the host of a pipeline that needs some programs.
func shell(programs ...string) host {
	return func() ([]string, error) {
		for _, program := range programs {
			if _, err := exec.LookPath(program); err != nil {
				return nil, errNoKcat
			}
		}
		return []string{"sh", "-c"}, nil
	}
}

// A printedCheck compares the lines that a pipeline printed with the topic's trades.
type printedCheck func(lines *bufio.Scanner, want tally) error

func pipeline(size size, check printedCheck) func(*cluster, side) (figures, error) {
	return func(c *cluster, s side) (figures, error) { return runPipeline(c, s, size(c.opts.messages), check) }
}

func runPipeline(c *cluster, s side, rows int, check printedCheck) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	stock, err := c.sharedStock(rows)
	if err != nil {
		return nil, err
	}
	out, err := os.CreateTemp("", "qkafka-bench")
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	measured, err := timeScript(c, append(program, s.mode, s.name, c.addr, stock.topic), out, stock.holds.rows)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(io.NewSectionReader(out, 0, math.MaxInt64))
	lines.Buffer(make([]byte, bufio.MaxScanTokenSize), bufio.MaxScanTokenSize)
	return measured, errors.Join(check(lines, stock.holds), lines.Err())
}

func timeScript(c *cluster, command []string, out io.Writer, count int64) (figures, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	cmd := child(ctx, command[0], command[1:]...)
	cmd.Stdout = out
	started := time.Now()
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	span, cpu, rows := time.Since(started), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), float64(count)
	return figures{timedRows: rows, callTime: 1e3 * span.Seconds(), rate: rows / span.Seconds() / 1e6, cpuPerRow: float64(cpu.Nanoseconds()) / rows}, nil
}

func checkRaw(lines *bufio.Scanner, want tally) error {
	var rows, crcs int64
	for ; lines.Scan(); rows++ {
		crcs += int64(crcOf(lines.Bytes()))
	}
	if rows != want.rows || crcs != want.crcs {
		return fmt.Errorf("printed %d lines whose CRCs sum to %d, want %d with %d", rows, crcs, want.rows, want.crcs)
	}
	return nil
}

func checkCSV(lines *bufio.Scanner, want tally) error {
	lines.Scan() // the header
	var got tally
	for lines.Scan() {
		row, err := parseCSVTrade(lines.Bytes())
		if err != nil {
			return fmt.Errorf("printed %q: %w", lines.Text(), err)
		}
		got.add(row, nil)
	}
	return (&trial{want: want}).check(map[string]int64{"rows": got.rows, "checksum": got.checksum})
}

// parseCSVTrade allows for jq, which quotes all text and leaves times as they came.
func parseCSVTrade(line []byte) (row trade.Trade, err error) {
	var stamp string
	words := strings.ReplaceAll(strings.ReplaceAll(string(line), `"`, ""), ",", " ")
	if _, err = fmt.Sscan(words, &stamp, &row.Sym, &row.Px, &row.Size, &row.Bid, &row.Ask, &row.ID); err == nil {
		row.Time, err = time.Parse(time.RFC3339Nano, strings.TrimSuffix(stamp, "Z")+"Z")
	}
	return row, err
}
