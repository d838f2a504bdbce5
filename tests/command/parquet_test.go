package command_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/qsession"
)

var firstDay = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

func asParquet(more ...string) []string { return append([]string{"--format", "parquet"}, more...) }

// produceDays sends objects(from, to) in turn to so many partitions, and over three days.
func (g *ingestion) produceDays(from, to, partitions int) {
	var records []*kgo.Record
	for i, value := range objects(from, to) {
		n := from + i
		records = append(records, &kgo.Record{Topic: g.topic, Partition: int32(n % partitions), Value: []byte(value), Timestamp: firstDay.AddDate(0, 0, n%3)})
	}
	g.ProduceRecords(records...)
}

// parquetFiles returns the finished files, relative to the folder.
func (g *ingestion) parquetFiles() (names []string) {
	_ = fs.WalkDir(os.DirFS(g.folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".parquet") {
			names = append(names, name)
		}
		return nil // a running command may have removed a staging folder
	})
	return names
}

// parquetNumbers returns column n of every finished file, sorted. Each file must be whole.
func (g *ingestion) parquetNumbers() (numbers []int) {
	for _, name := range g.parquetFiles() {
		rows, err := pq.ReadFile[struct {
			N int `parquet:"n,optional"`
		}](filepath.Join(g.folder, name))
		require.NoError(g.t, err, name)
		for _, row := range rows {
			numbers = append(numbers, row.N)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (g *ingestion) requireEachOnce(count int) {
	g.t.Helper()
	numbers := g.parquetNumbers()
	for i, n := range numbers {
		require.Equal(g.t, i, n, "a row is lost or repeated")
	}
	require.Len(g.t, numbers, count)
}

func (g *ingestion) await(what string, done func() bool) {
	g.t.Helper()
	for deadline := time.Now().Add(qsession.Patience); !done(); time.Sleep(time.Millisecond) {
		require.True(g.t, time.Now().Before(deadline), "timed out waiting for "+what)
	}
}

func (g *ingestion) awaitMetric(address, line string) {
	g.await(line, func() bool {
		_, body := fetch(g.t, address, "/metrics")
		return strings.Contains(body, line)
	})
}

// serveUnfinished starts an ingest that finishes no file by itself, and waits until it has taken so many rows.
func (g *ingestion) serveUnfinished(rows int, more ...string) *service {
	s := g.serve(asParquet(append(more, "--metrics", "127.0.0.1:0")...)...)
	g.awaitMetric(s.await(`address=(\S+)`)[1], fmt.Sprintf("qkafka_rows_total{topic=%q} %d\n", g.topic, rows))
	return s
}

func (s *service) kill() {
	s.signal(syscall.SIGKILL)
	_ = s.cmd.Wait()
}

func TestTwentyKillsOfAParquetIngestLeaveEachRowOnce(t *testing.T) {
	for _, home := range []string{"group", "checkpoint"} {
		t.Run(home, func(t *testing.T) {
			const kills, perKill, partitions = 20, 400, 3
			g, r := newIngestion(t, partitions), rand.New(rand.NewPCG(1, 2))
			flags := []string{"--checkpoint", t.TempDir() + "/offsets"}
			if home == "group" {
				flags = []string{"-G", g.group, "-X", "group.instance.id=only"}
			}
			flags = asParquet(append(flags, "--partition-by", "date", "--start", "beginning")...)
			for kill := range kills {
				g.produceDays(kill*perKill, (kill+1)*perKill, partitions)
				before := len(g.parquetFiles())
				s := g.serve(append(flags, "--batch-size", fmt.Sprint(10+r.IntN(40)), "--roll-bytes", "200")...)
				g.await("a new file", func() bool { return len(g.parquetFiles()) > before })
				time.Sleep(time.Duration(r.IntN(4000)) * time.Microsecond) // this chooses the moment, and waits for nothing
				s.kill()
			}
			g.run(0, append(flags, "--stop-at-end")...)
			g.requireEachOnce(kills * perKill)
			left, _ := filepath.Glob(filepath.Join(g.folder, "_qkafka", "open-*"))
			require.Empty(t, left)
		})
	}
}

func TestParquetRowsAreCommittedOnlyOnceTheirFileIsFinished(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 50)...)
	flags := []string{"-G", g.group, "-X", "group.instance.id=only", "--batch-size", "10"}
	g.serveUnfinished(50, flags...).kill()
	require.Empty(t, g.parquetFiles())
	require.Zero(t, g.Committed(g.group, g.topic)[0])

	g.serveUnfinished(50, flags...).stop()
	g.requireEachOnce(50)
	require.Len(t, g.parquetFiles(), 1)
	require.EqualValues(t, 50, g.Committed(g.group, g.topic)[0])
}

func TestAParquetFolderTakesEachMessageOnceWhateverTheOffsetsSay(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 50)...)
	allow := g.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)
	g.run(1, asParquet("-G", g.group, "--stop-after", "30")...)
	allow()
	require.Contains(t, g.run(0, asParquet("-G", g.group, "--stop-at-end")...), "30 rows were left out")
	g.requireEachOnce(50)

	g.Recreate(g.topic, 1)
	g.Produce(g.topic, 0, objects(50, 60)...)
	g.run(0, asParquet("-G", g.Group(), "--stop-at-end")...)
	g.requireEachOnce(60)
}

func TestUnfinishedParquetRowsAreReadAgainAfterAFailure(t *testing.T) {
	for name, disturb := range map[string]func(*ingestion){
		"another writer": func(g *ingestion) { g.run(0, asParquet("-G", g.Group(), "--stop-after", "20")...) },
		"a failed write": func(g *ingestion) { require.NoError(g.t, os.RemoveAll(filepath.Join(g.folder, "_qkafka"))) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newIngestion(t, 1, objects(0, 50)...)
			s := g.serveUnfinished(50, "-G", g.group, "--roll-bytes", "800", "--batch-size", "10")
			disturb(g)
			g.Produce(g.topic, 0, objects(50, 130)...)
			s.await("the destination is down")
			g.await("a file", func() bool { return len(g.parquetNumbers()) >= 100 })
			s.stop()
			g.run(0, asParquet("-G", g.group, "--stop-at-end")...)
			g.requireEachOnce(130)
		})
	}
}

func TestARebalanceFinishesParquetFilesBeforeThePartitionsMove(t *testing.T) {
	g := newIngestion(t, 2)
	g.produceDays(0, 60, 2)
	flags := []string{"-G", g.group, "-X", "heartbeat.interval.ms=100"}
	first := g.serveUnfinished(60, flags...)
	second := g.serve(asParquet(flags...)...)
	second.await(`rebalance.*` + g.topic)
	g.requireEachOnce(60)
	require.Equal(t, map[int32]int64{0: 30, 1: 30}, g.Committed(g.group, g.topic))
	second.stop()
	first.stop()
	g.requireEachOnce(60)
}

func TestAnIdleParquetFileIsFinishedAtItsAge(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 5)...)
	s := g.serve(asParquet("-G", g.group, "--roll-every", "50ms")...)
	g.await("the commit", func() bool { return g.Committed(g.group, g.topic)[0] == 5 })
	g.requireEachOnce(5)
	s.stop()
}

func columnsOf(t *testing.T, data []byte) (columns []string, rows int64) {
	file, err := pq.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	letters, _ := file.Lookup("q.types")
	for i, field := range file.Schema().Fields() {
		columns = append(columns, field.Name()+"="+letters[i:i+1])
	}
	return columns, file.NumRows()
}

func TestAWiderTypeOrANewColumnStartsANewParquetFile(t *testing.T) {
	g := newIngestion(t, 1, `{"n":1}`, `{"n":2}`, `{"n":2.5}`, `{"n":3,"N":true,"Date":7}`)
	g.run(0, asParquet("-G", g.group, "--stop-at-end", "--batch-size", "1", "--partition-by", "date")...)
	var found []string
	for _, name := range g.parquetFiles() {
		data, err := os.ReadFile(filepath.Join(g.folder, name))
		require.NoError(t, err)
		found = append(found, fmt.Sprint(columnsOf(t, data)))
	}
	require.Equal(t, []string{"[n=j] 2", "[n=f] 1", "[n=f N_=b Date_=j] 1"}, found)
}

func TestEachTopicAndDayHasAParquetFolder(t *testing.T) {
	g := newIngestion(t, 1)
	other := "_" + g.TopicName()
	g.CreateTopic(other, 1)
	stamps := []time.Time{firstDay.Add(-time.Millisecond), firstDay, time.UnixMilli(0), time.UnixMilli(-1)}
	for n, stamp := range stamps {
		g.ProduceRecords(&kgo.Record{Topic: g.topic, Value: []byte(objects(n, n+1)[0]), Timestamp: stamp})
	}
	g.ProduceRecords(&kgo.Record{Topic: other, Value: []byte(`{"n":4}`), Timestamp: firstDay})
	g.run(0, asParquet(other, "-G", g.group, "--stop-at-end", "--partition-by", "date")...)
	g.requireEachOnce(5)
	var folders []string
	for _, name := range g.parquetFiles() {
		folders = append(folders, filepath.Dir(name))
	}
	require.ElementsMatch(t, []string{"%5F" + other[1:] + "/date=2026-01-05", g.topic + "/date=1970-01-01", g.topic + "/date=2026-01-04",
		g.topic + "/date=2026-01-05", g.topic + "/date=__HIVE_DEFAULT_PARTITION__"}, folders)
}

func pythonOrSkip(t *testing.T) string {
	python := os.Getenv("QKAFKA_TEST_PYTHON")
	if python == "" {
		t.Skip("SKIPPED, NOT CHECKED AGAINST PYTHON'S LIBRARIES: set QKAFKA_TEST_PYTHON")
	}
	return python
}

func TestPyarrowAndDuckDBJoinParquetFilesWithNullAndMixedColumns(t *testing.T) {
	python := pythonOrSkip(t)
	g := newIngestion(t, 1, `{"n":0,"late":null,"text":null,"nested":null}`, `{"n":1,"late":5,"text":"abc","nested":null}`,
		`{"n":2,"late":6,"text":{"a":1},"nested":{"b":2}}`)
	g.run(0, asParquet("-G", g.group, "--stop-at-end", "--batch-size", "1")...)
	output, err := exec.Command(python, filepath.Join(qsession.Root(), "tests/interop/parquet_peer.py"), "joined", g.folder).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, strings.Repeat(`[(None, None, None), (5, 'abc', None), (6, '{"a":1}', '{"b":2}')]`+"\n", 2), string(output))
}

func TestPyarrowAndDuckDBReadAParquetFolderWhileItIsWritten(t *testing.T) {
	python := pythonOrSkip(t)
	g := newIngestion(t, 1)
	flags := []string{"--checkpoint", t.TempDir() + "/offsets", "--partition-by", "date"}
	g.produceDays(0, 6, 1)
	g.ProduceRecords(&kgo.Record{Topic: g.topic, Value: []byte(`{"n":6}`), Timestamp: time.UnixMilli(-1)})
	g.run(0, asParquet(append(flags, "--stop-at-end")...)...)
	g.Produce(g.topic, 0, `{"n":7}`, `{"n":7.5}`) // the wider type leaves a file in the staging folder
	s := g.serveUnfinished(2, append(flags, "--batch-size", "1")...)
	output, err := exec.Command(python, filepath.Join(qsession.Root(), "tests/interop/parquet_peer.py"), "folder", g.folder).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, strings.Repeat("2026-01-05 2026-01-06 2026-01-07 2026-01-05 2026-01-06 2026-01-07 None\n", 2), string(output))
	s.stop()
}

func TestWhatParquetCannotHoldIsAReject(t *testing.T) {
	g := newIngestion(t, 1, `{"n":0}`, `{"n":9,"t":"2280-01-01T00:00:00Z"}`, "{\"n\":9,\"s\":\"caf\xe9\"}", `{"n":1}`)
	flags := asParquet("-G", g.group, "--stop-at-end", "--template", "n=j,t=p,s=C")
	require.Contains(t, g.run(1, flags...), "offset 1: column t: the timestamp is outside Parquet's range")
	require.Contains(t, g.run(0, append(flags, "--max-rejects", "2")...), "offset 2: column s: text in Parquet must be UTF-8")
	g.requireEachOnce(2)
	read := []string{"read", g.topic, "-b", g.Addr(), "--format", "parquet", "--meta", "none"}
	require.Contains(t, run(t, "", nil, read...).Stderr, "offset 1: column t: the timestamp is outside Parquet's range")
	_, rows := columnsOf(t, []byte(run(t, "", nil, append(read, "--ignore-errors")...).Stdout))
	require.EqualValues(t, 2, rows)
	require.Contains(t, g.run(1, "-G", g.group, "--partition-by", "date"), "needs --format parquet")
}

func TestReadWritesOneParquetFileWithTheFinalTypes(t *testing.T) {
	const count = 70_000 // more than a chunk
	g := newIngestion(t, 1)
	read := func(more ...string) outcome {
		return run(t, "", nil, append([]string{"read", g.topic, "-b", g.Addr()}, asParquet(more...)...)...)
	}
	require.Equal(t, "[topic=s partition=i offset=j msgtime=p msgkey=X] 0", fmt.Sprint(columnsOf(t, []byte(read().Stdout))))
	require.Contains(t, read("--meta", "none").Stderr, "give --template")
	require.Equal(t, "[n=j] 0", fmt.Sprint(columnsOf(t, []byte(read("--meta", "none", "--template", "n=j").Stdout))))
	require.Contains(t, read("--follow").Stderr, "use qkafka ingest")

	g.Produce(g.topic, 0, append(objects(0, count), `{"n":0.5,"late":true}`)...)
	require.Equal(t, fmt.Sprint("[n=f late=b] ", count+1), fmt.Sprint(columnsOf(t, []byte(read("--meta", "none").Stdout))))
}

func TestTheLibraryCarriesNoParquetWriter(t *testing.T) {
	t.Parallel()
	packages, err := exec.Command("go", "list", "-C", qsession.Root(), "-deps", "./capi/...").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "qkafka/handle")
	require.NotContains(t, string(packages), "parquet")
}

func TestFollowingChangesAsArrowDoesNotAdviseATemplate(t *testing.T) {
	g := newIngestion(t, 1)
	refusal := run(t, "", nil, "read", g.topic, "-b", g.Addr(), "--format", "arrow", "--follow", "--cdc", "debezium", "--template", "n=j").Stderr
	require.Contains(t, refusal, "read it without following")
}
