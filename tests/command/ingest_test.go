package command_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// ingestion is a topic, a group and a folder for JSON lines.
type ingestion struct {
	*broker.Broker
	t                    *testing.T
	topic, group, folder string
}

func newIngestion(t *testing.T, partitions int, values ...string) *ingestion {
	t.Parallel()
	b := broker.Start(t)
	g := &ingestion{b, t, b.Topic(partitions), b.Group(), t.TempDir()}
	if len(values) > 0 {
		g.Produce(g.topic, 0, values...)
	}
	return g
}

func objects(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

func (g *ingestion) args(more ...string) []string {
	return append([]string{"ingest", g.topic, "-b", g.Addr(), "--to", "file://" + g.folder, "--format", "json"}, more...)
}

func (g *ingestion) run(status int, more ...string) (log string) {
	g.t.Helper()
	result := run(g.t, "", nil, g.args(more...)...)
	require.Equal(g.t, status, result.Status, result.Stderr)
	return result.Stderr
}

// landed returns the lines of the files, in order.
func (g *ingestion) landed() (lines []string) {
	paths, err := filepath.Glob(filepath.Join(g.folder, "*"))
	require.NoError(g.t, err)
	for _, path := range paths {
		text, _ := os.ReadFile(path) // a running command may have renamed it
		lines = append(lines, strings.Fields(string(text))...)
	}
	return lines
}

// service is a running ingest and its log.
type service struct {
	t   *testing.T
	log *bufio.Scanner
	cmd *exec.Cmd
}

func (g *ingestion) serve(more ...string) *service {
	cmd := start(g.t, nil, g.args(more...)...)
	stderr, err := cmd.StderrPipe()
	require.NoError(g.t, err)
	require.NoError(g.t, cmd.Start())
	return &service{g.t, bufio.NewScanner(stderr), cmd}
}

func (s *service) signal(signal os.Signal) { require.NoError(s.t, s.cmd.Process.Signal(signal)) }

func (s *service) stop() { s.stopWith(0) }

func (s *service) stopWith(status int) {
	s.t.Helper()
	s.signal(syscall.SIGTERM)
	s.await("summary")
	_ = s.cmd.Wait()
	require.Equal(s.t, status, s.cmd.ProcessState.ExitCode())
}

// await reads the log up to a line that matches, and returns the submatches.
func (s *service) await(pattern string) []string {
	s.t.Helper()
	for s.log.Scan() {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(s.log.Text()); match != nil {
			return match
		}
	}
	require.FailNow(s.t, "the log ended before "+pattern)
	return nil
}

func TestIngestStopsAfterExactlySoManyAndGoesOnFromThere(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 100)...)
	require.Contains(t, g.run(0, "-G", g.group, "--stop-after", "25", "--batch-size", "10"), "messages=25")
	require.Equal(t, objects(0, 25), g.landed())
	require.Equal(t, map[int32]int64{0: 25}, g.Committed(g.group, g.topic))
	g.run(0, "-G", g.group, "--stop-at-end")
	require.Contains(t, g.run(0, "-G", g.group, "--stop-idle", "300ms"), "messages=0")
	require.Equal(t, objects(0, 100), g.landed())
}

func TestIngestFailsAtAHeldBatchAndNamesTheMessage(t *testing.T) {
	g := newIngestion(t, 1, `{"n":0}`, "bad", `{"n":1}`, "worse")
	require.Contains(t, g.run(1, "-G", g.group), g.topic+" partition 0 offset 1")
	require.Contains(t, g.run(1, "-G", g.group, "--max-rejects", "1"), "offset 3")
	require.Empty(t, g.Committed(g.group, g.topic))

	dead := g.Topic(1)
	require.Contains(t, g.run(0, "-G", g.group, "--max-rejects", "2", "--dead-letter", dead, "--stop-at-end"), "rejects=2")
	require.Equal(t, []string{"bad", "worse"}, g.Values(dead))
	require.Equal(t, objects(0, 2), g.landed())
}

func TestIngestKeepsOffsetsInACheckpointFile(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 5)...)
	path := filepath.Join(t.TempDir(), "offsets.json")
	stored := `{"version":1,"offsets":[{"topic":"` + g.topic + `","partition":0,"offset":3},{"topic":"other","partition":2,"offset":9}]}`
	require.NoError(t, os.WriteFile(path, []byte(stored), 0o600))
	g.run(0, "--checkpoint", path, "--start", "beginning", "--stop-at-end")
	require.Equal(t, objects(3, 5), g.landed())
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, fmt.Sprintf(`{"version":2,"started":[%q],"offsets":[{"topic":%[1]q,"partition":0,"offset":5,"topic_id":"id"},{"topic":"other","partition":2,"offset":9}]}`, g.topic),
		regexp.MustCompile(`"topic_id": "\S{22}"`).ReplaceAllString(string(saved), `"topic_id":"id"`))

	running := g.serve("--checkpoint", path)
	running.await("started")
	require.Contains(t, g.run(1, "--checkpoint", path), "another process")
	running.stop()
	for text, want := range map[string]string{`{"version":3}`: "later release", `{"version":1,"offsets":[{"topic":"a"}]}`: "lacks", "": "not the JSON"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.Contains(t, g.run(1, "--checkpoint", path), want)
	}
}

func TestDryRunWritesAndCommitsNothing(t *testing.T) {
	g := newIngestion(t, 1, `{"n":0}`, "bad")
	dead := g.Topic(1)
	require.Contains(t, g.run(0, "-G", g.group, "--dry-run", "--dead-letter", dead, "--log-json"), `"rows":1,"rejects":1`)
	require.Empty(t, g.landed())
	require.Empty(t, g.Values(dead))
	require.Empty(t, g.Committed(g.group, g.topic))
}

func TestRawIngestLandsThePayloadBesideItsMessageColumns(t *testing.T) {
	g := newIngestion(t, 1)
	g.ProduceRecords(&kgo.Record{Topic: g.topic, Key: []byte("k"), Value: []byte("<xml/>")})
	g.run(0, "-G", g.group, "--raw", "--stop-at-end")
	require.Regexp(t, `^{"topic":".*","partition":0,"offset":0,"msgtime":".*","msgkey":"k","headers":{},"data":"<xml/>"}$`, g.landed()[0])
}

func TestIngestNamesAMissingDeadLetterTopic(t *testing.T) {
	g := newIngestion(t, 1, "not JSON")
	dead := g.TopicName()
	log := g.run(1, "-G", g.group, "--stop-at-end", "--dead-letter", dead,
		"-X", "allow.auto.create.topics=false", "-X", "topic.metadata.propagation.max.ms=100")
	require.Contains(t, log, "check that the topic "+dead+" exists")
}

func TestIngestRefusesWhatCouldNeverWork(t *testing.T) {
	g := newIngestion(t, 1)
	require.Contains(t, g.run(1), "--group or --checkpoint")
	require.Contains(t, g.run(1, "-G", g.group, "--types", "n=?"), "option types")
	g.topic = g.TopicName()
	require.Contains(t, g.run(1, "-G", g.group, "--stop-at-end"), "no such topic")
}

// fetch gets a page of the metrics server, which must answer at once.
func fetch(t *testing.T, address, path string) (status int, body string) {
	response, err := (&http.Client{Timeout: 3 * time.Second}).Get("http://" + address + path)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestServiceBatchesReportsAndEndsCleanlyOnSigterm(t *testing.T) {
	g := newIngestion(t, 1)
	running := g.serve("-G", g.group, "--metrics", "127.0.0.1:0", "--batch-size", "5", "--batch-wait", "1m")
	address := running.await(`address=(\S+)`)[1]
	running.await("rebalance.*partition 0")
	for _, value := range objects(0, 7) {
		g.Produce(g.topic, 0, value)
	}
	get := func(path string) string {
		_, body := fetch(t, address, path)
		return body
	}
	lag := fmt.Sprintf(`qkafka_lag{partition="0",topic="%s"} 2`, g.topic)
	require.Eventually(t, func() bool { return strings.Contains(get("/metrics"), lag) }, qsession.Patience, 20*time.Millisecond)
	require.Contains(t, get("/metrics"), "qkafka_batch_messages_count 1\n")
	require.Contains(t, get("/metrics"), fmt.Sprintf(`qkafka_rows_total{topic="%s"} 5`, g.topic))
	require.Equal(t, "ok\n", get("/health"))
	running.stop()
	require.Equal(t, objects(0, 5), g.landed())
	require.Equal(t, map[int32]int64{0: 5}, g.Committed(g.group, g.topic))
}

func TestProcessesInOneGroupShareTheWork(t *testing.T) {
	g := newIngestion(t, 2)
	flags := []string{"-G", g.group, "-X", "heartbeat.interval.ms=100", "--batch-wait", "20ms"}
	services := []*service{g.serve(flags...), g.serve(flags...)}
	for _, s := range services {
		s.await(`partitions="\[\w+ partition \d\]"`)
	}
	g.Produce(g.topic, 0, objects(0, 10)...)
	g.Produce(g.topic, 1, objects(10, 20)...)
	require.Eventually(t, func() bool { return len(g.landed()) == 20 }, qsession.Patience, 20*time.Millisecond)
	for _, s := range services {
		s.stop()
	}
	require.ElementsMatch(t, objects(0, 20), g.landed())
}
