package command_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFilesThatAKilledIngestOfTheFirstReleaseLeftAreFinishedWhole(t *testing.T) {
	g, left := newIngestion(t, 1), "testdata/open_0.1.0"
	require.NoError(t, os.CopyFS(g.folder, os.DirFS(left)))
	g.run(0, "-G", g.group, "--stop-at-end")

	entries, err := os.ReadDir(left)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	for _, entry := range entries {
		want, err := os.ReadFile(filepath.Join(left, entry.Name()))
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(g.folder, strings.TrimSuffix(entry.Name(), ".open")))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
		require.NoFileExists(t, filepath.Join(g.folder, entry.Name()))
	}
}

// Release 0.1.0 committed each offset with no metadata, and so with no topic id.
func TestAGroupGoesOnFromTheCommitsOfTheFirstRelease(t *testing.T) {
	g := newIngestion(t, 2, objects(0, 5)...)
	g.Produce(g.topic, 1, objects(5, 8)...)
	client, err := kgo.NewClient(kgo.SeedBrokers(g.Addr()))
	require.NoError(t, err)
	defer client.Close()
	var offsets kadm.Offsets
	offsets.AddOffset(g.topic, 0, 4, -1)
	offsets.AddOffset(g.topic, 1, 1, -1)
	require.NoError(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), g.group, offsets))

	g.run(0, "-G", g.group, "--stop-at-end")
	require.ElementsMatch(t, append(objects(4, 5), objects(6, 8)...), g.landed())
	require.Equal(t, map[int32]int64{0: 5, 1: 3}, g.CommittedInThisLog(g.group, g.topic))
}

func TestAParquetFolderOfVersion1StillOpensAndALaterOneIsRefused(t *testing.T) {
	g := newIngestion(t, 2)
	g.produceDays(0, 14, 2)
	// A first run shows the name by which a folder knows this topic's partitions.
	g.run(0, asParquet("-G", g.Group(), "--stop-at-end")...)
	own, err := os.ReadFile(filepath.Join(g.folder, "_qkafka", "contents.json"))
	require.NoError(t, err)
	logName := regexp.MustCompile(`"[^"/]+/(\d)/([\w-]{22})"`)
	id := logName.FindStringSubmatch(string(own))
	require.NotNil(t, id, string(own))

	// Release 0.2.0 wrote this after six messages of partition 0, and four of partition 1.
	written, err := os.ReadFile("testdata/contents_v1.json")
	require.NoError(t, err)
	contents := logName.ReplaceAllString(string(written), `"`+g.topic+`/${1}/`+id[2]+`"`)
	g.folder = t.TempDir()
	path := filepath.Join(g.folder, "_qkafka", "contents.json")
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
	g.run(0, asParquet("-G", g.group, "--stop-at-end")...)
	require.Equal(t, []int{9, 11, 12, 13}, g.parquetNumbers())

	require.NoError(t, os.WriteFile(path, []byte(`{"version":2}`), 0o600))
	require.Contains(t, g.run(1, asParquet("-G", g.group, "--stop-at-end")...), "later release")
}
