package command_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/qsession"
)

const roundMessages = 3000

// feed adds a round of numbered messages, shared between two partitions.
func (g *ingestion) feed(round int) {
	for partition, half := range slices.Collect(slices.Chunk(objects(round*roundMessages, (round+1)*roundMessages), roundMessages/2)) {
		g.Produce(g.topic, int32(partition), half...)
	}
}

// killable gives arguments for small batches, so that a kill falls among them,
// and for a static member, so that a restart need not wait out the dead one.
func (g *ingestion) killable(to string, more ...string) []string {
	return append([]string{"ingest", g.topic, "-b", g.Addr(), "-G", g.group, "-X", "group.instance.id=only", "--batch-size", "10", "--to", to}, more...)
}

func launch(t *testing.T, args []string) *exec.Cmd {
	cmd := start(t, nil, args...)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it may have been waited for already
	return cmd
}

// killOnceItLands runs a command until landed has grown, and then sends it SIGKILL.
func killOnceItLands(t *testing.T, args []string, landed func() int) {
	before, cmd := landed(), launch(t, args)
	for deadline := time.Now().Add(qsession.Patience); landed() < before+100; time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "nothing landed")
	}
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
}

// tickerplant starts a q that logs each update before it answers, having replayed that log.
func tickerplant(t *testing.T, logFile, address string) (*qsession.Session, string) {
	q := qsession.Start(t)
	q.Do("t:([] time:`timespan$(); n:`long$())",
		fmt.Sprintf(".u.file:hsym`$%q; .u.log:hopen .u.file", logFile),
		".u.add:{[name;x] name insert enlist[count[x 0]#.z.n],x}",
		`.u.upd:{[name;x] .u.log raze string[x 0],\:"\n"; .u.add[name;x]}`,
		"if[count logged:read0 .u.file; .u.add[`t;enlist\"J\"$logged]]")
	return q, q.Serve(address)
}

func TestNothingIsMissingFromQAfterKillsAndRestarts(t *testing.T) {
	g, logFile := newIngestion(t, 2), filepath.Join(t.TempDir(), "updates.txt")
	q, address := tickerplant(t, logFile, "127.0.0.1:0")
	args := g.killable("kdb://" + address + "/t")
	for round := range 3 {
		g.feed(round)
		killOnceItLands(t, args, func() int {
			rows, err := strconv.Atoi(q.MustEval("count t"))
			require.NoError(t, err)
			return rows
		})
	}
	launch(t, args)
	for round := 3; round < 5; round++ {
		g.feed(round)
		q.Eventually(fmt.Sprintf("any %d<=t`n", round*roundMessages))
		q.Signal(os.Kill)
		q.Wait()
		g.feed(round) // at least these find it down
		q, _ = tickerplant(t, logFile, address)
	}
	g.feed(5)
	q.Eventually(fmt.Sprintf("all til[%d]in t`n", 6*roundMessages))
	q.Match("0b", "any null t`time")
}

func TestNothingIsMissingFromFilesAfterKills(t *testing.T) {
	const rounds = 4
	g := newIngestion(t, 2)
	args := g.killable("file://"+g.folder, "--format", "json", "--roll-bytes", "4000")
	for round := range rounds {
		g.feed(round)
		killOnceItLands(t, args, func() int { return len(g.landed()) })
	}
	result := run(t, "", nil, append(args, "--stop-at-end")...)
	require.Zero(t, result.Status, result.Stderr)
	want := slices.Sorted(slices.Values(objects(0, rounds*roundMessages)))
	require.Equal(t, want, slices.Compact(slices.Sorted(slices.Values(g.landed()))))
	unfinished, err := filepath.Glob(filepath.Join(g.folder, "*.open"))
	require.NoError(t, err)
	require.Empty(t, unfinished)
}

// change adds a change event, given as its id, a space and its value.
func (g *ingestion) change(event string) {
	id, value, _ := strings.Cut(event, " ")
	g.ProduceRecords(&kgo.Record{Topic: g.topic, Key: []byte(`{"id":` + id + `}`), Value: []byte(value)})
}

func TestChangeEventsReachAKeyedTable(t *testing.T) {
	g := newIngestion(t, 1)
	for _, event := range []string{
		`1 {"op":"u","after":{"id":1,"qty":5,"note":"__debezium_unavailable_value"}}`,
		`2 {"op":"d","before":{"id":2},"after":null}`,
		`3 {"op":"c","after":{"id":3,"qty":7,"note":"new"}}`,
	} {
		g.change(event)
	}
	q := qsession.Start(t)
	q.Do(`t:([id:1 2] qty:0 0; note:("one";"two"))`)
	result := run(t, "", nil, g.killable("kdb://"+q.Serve("127.0.0.1:0")+"/t", "--cdc", "debezium", "--stop-at-end")...)
	require.Zero(t, result.Status, result.Stderr)
	q.Match(`([id:1 3] qty:5 7; note:("one";"new"))`, "t")
}

func TestChangesAreRefusedOnceTheTableHasOtherKeys(t *testing.T) {
	g, q := newIngestion(t, 1), qsession.Start(t)
	q.Do("t:([id:`long$()] qty:`long$())")
	var log strings.Builder
	cmd := start(t, nil, g.killable("kdb://"+q.Serve("127.0.0.1:0")+"/t", "--cdc", "debezium", "--stop-after", "2")...)
	cmd.Stderr = &log
	require.NoError(t, cmd.Start())
	g.change(`1 {"op":"c","after":{"id":1,"qty":5}}`)
	q.Eventually("1=count t")

	q.Do("t:`qty xkey 0!t", "before:t")
	g.change(`1 {"op":"t"}`)
	require.Error(t, cmd.Wait())
	require.Contains(t, log.String(), "the keys of t must be those of the messages: id")
	q.Match("before", "t")
	require.Less(t, g.Committed(g.group, g.topic)[0], int64(2))
}

// kdb+ cannot fold a column that holds a ::, which is the manual's cure for 'mismatch.
func TestAColumnSeededWithANullTakesAnyDictionaries(t *testing.T) {
	g, q := newIngestion(t, 1), qsession.Start(t)
	q.Do("t:([] id:1#0N; headers:enlist(::))")
	args := g.killable("kdb://"+q.Serve("127.0.0.1:0")+"/t", "--function", "upsert", "--meta", "headers", "--stop-at-end")
	for _, name := range []string{"a", "b"} {
		g.ProduceRecords(&kgo.Record{Topic: g.topic, Value: []byte(`{"id":1}`), Headers: []kgo.RecordHeader{{Key: name, Value: []byte{1}}}})
		result := run(t, "", nil, args...)
		require.Zero(t, result.Status, result.Stderr)
	}
	q.Match("(1#`a;1#`b)", "key each 1_t`headers")
}
