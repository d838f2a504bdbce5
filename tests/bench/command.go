package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/tests/bench/trade"
)

var errNoKcat = errors.New("no kcat or no jq found by PATH")

const tradeFields = "time,sym,px,size,bid,ask,id"

// commandCase times whole pipelines, from their start to their exit, into a file.
func commandCase() benchCase {
	const ours = `build/qkafka read -b "$1" "$2" --format `
	settings := maps.Clone(kafka.ConsumerDefaults)
	settings["fetch.wait.max.ms"] = "1" // as our reads have it
	// Debian's librdkafka lacks this key, and sleeps for a second on a full queue.
	// So that kcat never does, its queue has room for everything.
	delete(settings, "fetch.queue.backoff.ms")
	settings["queued.min.messages"], settings["queued.max.messages.kbytes"] = "10000000", "2097151"
	kcat := `kcat -C -q -e -o beginning -b "$1" -t "$2"`
	for key, value := range settings {
		kcat += " -X " + key + "=" + value
	}
	jq := "jq -r '[." + strings.ReplaceAll(tradeFields, ",", ",.") + "]|@csv'"
	return benchCase{
		name: "command", headline: rate, untracked: runPipeline,
		sides: []side{
			{name: "read-raw", host: shell(), mode: ours + "raw"},
			{name: "kcat", host: shell("kcat"), mode: kcat},
			{name: "read-csv", host: shell(), mode: ours + "csv --meta none"},
			{name: "kcat-jq-csv", host: shell("kcat", "jq"), mode: "echo " + tradeFields + "; " + kcat + " | " + jq},
		},
		targets: []target{
			{metric: rate, side: "read-raw", against: "kcat", atLeast: 1},
			{metric: rate, side: "read-csv", against: "kcat-jq-csv", atLeast: 5},
		},
	}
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

func runPipeline(c *cluster, s side) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	stock, err := c.sharedStock(c.opts.messages)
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
	return measured, checkPrinted(out, strings.HasSuffix(s.name, "csv"), stock.holds)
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
	return figures{timedRows: rows, rate: rows / span.Seconds() / 1e6, cpuPerRow: float64(cpu.Nanoseconds()) / rows}, nil
}

func checkPrinted(out *os.File, isCSV bool, want tally) error {
	if _, err := out.Seek(0, 0); err != nil {
		return err
	}
	lines, parse := bufio.NewScanner(out), parsePublished
	if isCSV {
		lines.Scan() // the header
		parse = parseCSVTrade
	}
	var got tally
	for lines.Scan() {
		row, err := parse(lines.Bytes())
		if err != nil {
			return fmt.Errorf("printed %q: %w", lines.Text(), err)
		}
		got.add(row, nil)
	}
	return errors.Join(lines.Err(), (&trial{want: want}).check(map[string]int64{"rows": got.rows, "checksum": got.checksum}))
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
