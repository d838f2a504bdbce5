package command_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// inEachHome runs a test with the offsets in a group, and again in a file.
func inEachHome(t *testing.T, test func(t *testing.T, g *ingestion, home []string)) {
	for _, name := range []string{"group", "file"} {
		t.Run(name, func(t *testing.T) {
			g := newIngestion(t, 1)
			homes := map[string][]string{"group": {"-G", g.group}, "file": {"--checkpoint", filepath.Join(t.TempDir(), "offsets")}}
			test(t, g, slices.Clip(homes[name]))
		})
	}
}

func TestACheckpointOfVersion1StillOpens(t *testing.T) {
	g, path := newIngestion(t, 2, objects(0, 5)...), filepath.Join(t.TempDir(), "offsets")
	g.Produce(g.topic, 1, objects(5, 6)...)
	written, err := os.ReadFile("testdata/checkpoint_v1.json") // by release 0.1.0
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(written, []byte("trades"), []byte(g.topic)), 0o600))
	g.run(0, "--checkpoint", path, "--start", "end", "--stop-at-end")
	require.ElementsMatch(t, objects(3, 6), g.landed())
}

func TestATopicRecreatedUnderARunningIngestArrivesWhole(t *testing.T) {
	inEachHome(t, func(t *testing.T, g *ingestion, home []string) {
		g.Produce(g.topic, 0, objects(0, 100)...)
		running := g.serve(home...)
		eventually(t, func() bool { return len(g.landed()) == 100 })
		g.Recreate(g.topic, 1)
		g.Produce(g.topic, 0, objects(100, 250)...)
		running.await("code=gap")
		eventually(t, func() bool { return len(g.landed()) >= 250 })
		running.stopWith(1)
		require.Equal(t, objects(0, 250), g.landed())
	})
}

func TestATopicRecreatedWhileIngestIsStoppedArrivesWhole(t *testing.T) {
	for name, count := range map[string]int{"longer": 150, "as long": 100, "shorter": 10, "empty": 0} {
		t.Run(name, func(t *testing.T) {
			inEachHome(t, func(t *testing.T, g *ingestion, home []string) {
				flags := append(home, "--stop-at-end")
				g.Produce(g.topic, 0, objects(0, 100)...)
				g.run(0, flags...)
				g.Recreate(g.topic, 1)
				if count > 0 {
					g.Produce(g.topic, 0, objects(100, 100+count)...)
				}
				// Kafka deletes a group's offsets with their topic, which leaves nothing to compare.
				if home[0] == "-G" && len(g.Committed(g.group, g.topic)) == 0 {
					g.run(0, flags...)
				} else {
					require.Contains(t, g.run(1, flags...), "code=gap")
				}
				require.Contains(t, g.run(0, flags...), "messages=0")
				require.Equal(t, objects(0, 100+count), g.landed())
			})
		})
	}
}

func TestStartAppliesOnlyWhileNothingIsStored(t *testing.T) {
	inEachHome(t, func(t *testing.T, g *ingestion, home []string) {
		from := func(start string) { g.run(0, append(home, "--stop-at-end", "--start", start)...) }
		g.Produce(g.topic, 0, objects(0, 10)...)
		from("end")
		require.Empty(t, g.landed())
		for i, start := range []string{"end", "beginning", "2001-01-01T00:00:00Z", "2200-01-01T00:00:00Z"} {
			g.Produce(g.topic, 0, objects(10+i, 11+i)...)
			from(start)
		}
		g.AddPartitions(g.topic, 2)
		g.Produce(g.topic, 1, objects(14, 20)...)
		from("end")
		require.Equal(t, objects(10, 20), g.landed())
	})
}

func TestATopicThatAppearsWhileIngestIsStoppedStartsAtItsBeginning(t *testing.T) {
	for _, prefix := range []string{"", "^"} {
		t.Run("file, topic "+prefix+"name", func(t *testing.T) {
			g := newIngestion(t, 1)
			name := g.TopicName()
			g.topic = prefix + name
			flags := []string{"--checkpoint", filepath.Join(t.TempDir(), "offsets"), "--start", "end"}
			running := g.serve(flags...)
			running.await("started")
			running.stop()
			g.CreateTopic(name, 1)
			g.Produce(name, 0, objects(0, 5)...)
			g.run(0, append(flags, "--stop-at-end")...)
			require.Equal(t, objects(0, 5), g.landed())
		})
	}
	t.Run("group, pattern", func(t *testing.T) {
		g := newIngestion(t, 1, objects(0, 5)...)
		later := g.topic + "_later"
		g.topic = "^" + g.topic
		g.run(0, "-G", g.group, "--start", "end", "--stop-at-end")
		g.CreateTopic(later, 1)
		g.Produce(later, 0, objects(5, 10)...)
		g.run(0, "-G", g.group, "--start", "end", "--stop-at-end")
		require.Equal(t, objects(5, 10), g.landed())
	})
}

func TestAGroupCannotStartAtTheEndOfAMissingTopic(t *testing.T) {
	g := newIngestion(t, 1)
	g.topic = g.TopicName()
	latest := []string{"-G", g.group, "-X", "auto.offset.reset=latest"}
	require.Contains(t, g.run(1, "-G", g.group, "--start", "end"), "give --start beginning")
	require.Contains(t, g.run(1, latest...), "give --start beginning")

	running := g.serve(append(latest, "--start", "beginning")...)
	running.await("started")
	g.CreateTopic(g.topic, 1)
	g.Produce(g.topic, 0, objects(0, 5)...)
	eventually(t, func() bool { return len(g.landed()) == 5 })
	running.stop()
}

func TestSeekMovesAGroupThatIsNotLive(t *testing.T) {
	g := newIngestion(t, 1)
	opening := time.Now().Truncate(time.Hour).UTC()
	for n, value := range objects(0, 5) {
		g.ProduceRecords(&kgo.Record{Topic: g.topic, Value: []byte(value), Timestamp: opening.Add(time.Duration(n) * time.Second)})
	}
	seek := func(flags string) outcome {
		return run(t, "", nil, append([]string{"seek", g.topic, "-b", g.Addr(), "--format", "csv", "-G", g.group}, strings.Fields(flags)...)...)
	}
	for _, step := range []struct {
		flags, move string
		stored      int64
	}{
		{"--to end", ",5", 5},
		{"--to beginning --dry-run", "5,0", 5},
		{"--to beginning", "5,0", 0},
		{"--to 2200-01-01T00:00:00Z", "0,5", 5},
		{"--to " + opening.Add(3*time.Second).Format(time.RFC3339), "5,3", 3},
	} {
		require.Equal(t, outcome{Stdout: fmt.Sprintf("topic,partition,from,to\n%s,0,%s\n", g.topic, step.move)}, seek(step.flags), step.flags)
		require.Equal(t, map[int32]int64{0: step.stored}, g.Committed(g.group, g.topic), step.flags)
	}
	for flags, want := range map[string]string{"": "give --to", "--to soon": "give --to", "--to end --group=": "give --group", "--to end --format xml": "nothing was moved"} {
		got := seek(flags)
		require.Equal(t, 1, got.Status, flags)
		require.Contains(t, got.Stderr, want)
	}

	running := g.serve("-G", g.group)
	eventually(t, func() bool { return len(g.landed()) == 2 })
	require.Equal(t, 1, seek("--to beginning").Status)
	running.stop()
	require.Equal(t, objects(3, 5), g.landed())
	require.Equal(t, map[int32]int64{0: 5}, g.Committed(g.group, g.topic))
}

func TestFollowOutlastsABrokerThatStalls(t *testing.T) {
	const timeout = time.Second
	g := newIngestion(t, 1, "before")
	cmd := start(t, nil, "read", "-b", g.Addr(), g.topic, "--follow", "--format", "raw", "--timeout", timeout.String())
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	require.True(t, lines.Scan())

	release := g.Stall(kmsg.ListOffsets)
	time.Sleep(3 * timeout) // the length of the stall
	release()
	g.Produce(g.topic, 0, "after")
	require.True(t, lines.Scan())
	require.Equal(t, "after", lines.Text())
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait())
}
