package command_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(qsession.Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the condition never held")
	}
}

func TestHealthFailsAndTheLagStaysWhileTheBrokerIsDead(t *testing.T) {
	for name, exists := range map[string]bool{"with partitions": true, "with none": false} {
		t.Run(name, func(t *testing.T) {
			g := newIngestion(t, 1, objects(0, 2)...)
			lag := fmt.Sprintf(`qkafka_lag{partition="0",topic="%s"} 2`, g.topic)
			if !exists {
				g.topic, lag = g.TopicName(), ""
			}
			running := g.serve("-G", g.group, "--metrics", "127.0.0.1:0", "--batch-wait", "1m", "--timeout", "1s")
			address := running.await(`address=(\S+)`)[1]
			reports := func(health, up int) func() bool {
				return func() bool {
					status, _ := fetch(t, address, "/health")
					_, metrics := fetch(t, address, "/metrics")
					return status == health && strings.Contains(metrics, lag) && strings.Contains(metrics, fmt.Sprintf("\nqkafka_broker_up %d", up))
				}
			}
			eventually(t, reports(http.StatusOK, 1))
			g.Stop()
			eventually(t, reports(http.StatusServiceUnavailable, 0))
		})
	}
}

func TestARunThatMetAGapDeliversTheRestAndFails(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 10)...)
	g.run(0, "-G", g.group, "--stop-after", "2")
	g.DeleteBefore(g.topic, 0, 5)
	require.Regexp(t, "met a gap.*offsets 2 to 4", g.run(1, "-G", g.group, "--stop-at-end"))
	require.Equal(t, append(objects(0, 2), objects(5, 10)...), g.landed())
	g.run(0, "-G", g.group, "--stop-at-end")
}

func TestDryRunLeavesTheFileSystemAlone(t *testing.T) {
	g := newIngestion(t, 1, objects(0, 2)...)
	root := g.folder
	abandoned := filepath.Join(root, "a-20250101T000000.000000Z-abcdefgh.jsonl.open")
	require.NoError(t, os.WriteFile(abandoned, []byte("{}\n{"), 0o600))
	for _, g.folder = range []string{root, filepath.Join(root, "new")} {
		require.Contains(t, g.run(0, "--dry-run", "--checkpoint", filepath.Join(root, "offsets")), "rows=2")
	}
	paths, err := filepath.Glob(filepath.Join(root, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{abandoned}, paths)
}

func TestLinksToACheckpointShareItsLockAndSurviveASave(t *testing.T) {
	g, root := newIngestion(t, 1, objects(0, 2)...), t.TempDir()
	at := func(name string) string { return root + "/" + name }
	require.NoError(t, os.MkdirAll(at("real/inner"), 0o700))
	for link, target := range map[string]string{"link": "real/offsets", "chain": at("link"), "folder": "real", "inner": "real/inner", "loop": "loop"} {
		require.NoError(t, os.Symlink(target, at(link)))
	}
	running := g.serve("--checkpoint", at("link")) // which dangles
	running.await("started")
	for _, name := range []string{"real/offsets", "chain", "folder/offsets", "inner/../offsets"} {
		require.Contains(t, g.run(1, "--checkpoint", at(name), "--stop-at-end"), "another process", name)
	}
	eventually(t, func() bool { return len(g.landed()) == 2 })
	running.stop()
	target, err := os.Readlink(at("link"))
	require.NoError(t, err)
	require.Equal(t, "real/offsets", target)
	require.Contains(t, g.run(0, "--checkpoint", at("real/offsets"), "--stop-at-end"), "messages=0")
	require.Contains(t, g.run(1, "--checkpoint", at("loop")), "symbolic links")
}

func TestCheckpointErrorsQuoteNothingOfTheFile(t *testing.T) {
	g, path := newIngestion(t, 1), filepath.Join(t.TempDir(), "file")
	for _, text := range []string{"Ω=hunter2", `{"version":"hunter2"}`, `{"version":1,"offsets":[{"offset":hunter2}]}`} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.Contains(t, g.run(1, "--checkpoint", path), path+": it is not the JSON that ingest writes\n")
	}
}
