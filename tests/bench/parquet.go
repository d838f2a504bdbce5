package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

var errNoPython = errors.New("no Python with confluent-kafka and pyarrow found by $QKAFKA_TEST_PYTHON or PATH")

// parquetCase has each side write a topic to synced Parquet files, with Snappy and declared types.
// The command is timed from its start to its exit, and Python from after its imports.
func parquetCase() benchCase {
	return benchCase{
		name: "parquet", headline: rate, untracked: runParquet, slow: []string{"python"},
		sides: []side{
			{name: "ingest", host: shell(), mode: `exec build/qkafka ingest -b "$1" "$2" --to "file://$3" --format parquet --checkpoint "$3/offsets" ` +
				`--stop-at-end --types time=p,sym=s,px=f,size=j,bid=f,ask=f,id=j 2>/dev/null`},
			{name: "python", host: withPython, mode: `exec ` + python() + ` tests/bench/parquet_peer.py "$@"`},
		},
		targets: []target{
			{metric: rate, side: "ingest", against: "python", atLeast: 2},
			{metric: peakMemory, side: "ingest", atMost: 500},
		},
	}
}

func python() string { return cmp.Or(os.Getenv("QKAFKA_TEST_PYTHON"), "python3") }

func withPython() ([]string, error) {
	if exec.Command(python(), "-c", "import confluent_kafka, pyarrow").Run() != nil {
		return nil, errNoPython
	}
	return shell()()
}

func runParquet(c *cluster, s side) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	stock, err := c.sharedStock(times(1)(c.opts.messages))
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "qkafka-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	measured, err := timeParquet(c, append(program, s.mode, s.name, c.addr, stock.topic, folder, fmt.Sprint(stock.holds.rows)), stock.holds.rows)
	if err != nil {
		return nil, err
	}
	return measured, checkParquet(folder, stock.holds)
}

// timeParquet takes the time that the side prints, in nanoseconds, or else that of the whole process.
func timeParquet(c *cluster, command []string, count int64) (figures, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	var printed strings.Builder
	cmd, started := child(ctx, command[0], command[1:]...), time.Now()
	cmd.Stdout = &printed
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// The peak that wait reports includes the harness's own, so it is read while the side runs.
	peak := make(chan int64)
	go func() {
		var most int64
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			bytes, _ := procBytes(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid), "VmHWM")
			most = max(most, bytes)
		}
		peak <- most
	}()
	err := cmd.Wait()
	span, rows := time.Since(started), float64(count)
	cancel()
	_, _ = fmt.Sscan(printed.String(), &span)
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return figures{timedRows: rows, rate: rows / span.Seconds() / 1e6, cpuPerRow: float64(cpu.Nanoseconds()) / rows, peakMemory: float64(<-peak) / 1e6}, err
}

type parquetTrade struct {
	Time int64   `parquet:"time,optional"`
	Sym  string  `parquet:"sym,optional"`
	Px   float64 `parquet:"px,optional"`
	Size int64   `parquet:"size,optional"`
	Bid  float64 `parquet:"bid,optional"`
	Ask  float64 `parquet:"ask,optional"`
	ID   int64   `parquet:"id,optional"`
}

func checkParquet(folder string, want tally) error {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.parquet"))
	var got tally
	for _, path := range paths {
		rows, err := parquet.ReadFile[parquetTrade](path)
		if err != nil {
			return err
		}
		for _, r := range rows {
			got.add(trade.Trade{Time: time.Unix(0, r.Time), Sym: r.Sym, Px: r.Px, Size: r.Size, Bid: r.Bid, Ask: r.Ask, ID: r.ID}, nil)
		}
	}
	return (&trial{want: want}).check(map[string]int64{"rows": got.rows, "checksum": got.checksum})
}
