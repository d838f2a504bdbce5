package destination

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/qsession"
)

// contents returns the files that match a pattern, in the order of their names.
func contents(t *testing.T, folder, pattern string) (texts []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts = append(texts, string(text))
	}
	return texts
}

func TestFilesRollBySizeAndOnNewColumns(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "deep")
	d, _ := connect(t, Config{URL: "file://" + folder, Format: "csv", RollBytes: 16})
	for _, rows := range []*table.Table{notes(1, "a"), notes(2, "b"), notes(3, "c"), deleting(4).Deletes} {
		require.NoError(t, write(t, d, "trades", partOf(rows, nil)))
	}
	require.Equal(t, []string{"id\n4\n"}, contents(t, folder, "*.open"))
	require.NoError(t, d.Close())
	require.Equal(t, []string{"id,note\n1,a\n2,b\n", "id,note\n3,c\n", "id\n4\n"}, contents(t, folder, "trades-*.csv"))
	requireFinal(t, write(t, d, "trades", partOf(notes(), deleting(1))), "files cannot take deletes")
}

func TestAnIdleFileIsFinishedOnTime(t *testing.T) {
	folder := t.TempDir()
	d, _ := connect(t, Config{URL: "file://" + folder, RollEvery: time.Millisecond})
	require.NoError(t, write(t, d, "trades", partOf(notes(1, "a"), nil)))
	require.Eventually(t, func() bool { return len(contents(t, folder, "*.jsonl")) == 1 }, qsession.Patience, time.Millisecond)
}

func TestAbandonedFilesLoseOnlyTheirTornRecord(t *testing.T) {
	folder := t.TempDir()
	live, _ := connect(t, Config{URL: "file://" + folder, Format: "csv"})
	require.NoError(t, write(t, live, "live", partOf(notes(1, "a"), nil)))
	const tail = "-20250101T000000.000000Z-abcdefgh"
	for name, text := range map[string]string{
		"a" + tail + ".csv.open":   "id,note\n1,\"x\ny\"\n2,\"torn\n",
		"b" + tail + ".jsonl.open": "{\"note\":\"\\\"\"}\n{\"no",
		"c" + tail + ".csv.open":   "id,no",
		"theirs.open":              "kept",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	connect(t, Config{URL: "file://" + folder})
	require.Equal(t, []string{"id,note\n1,\"x\ny\"\n"}, contents(t, folder, "*.csv"))
	require.Equal(t, []string{"{\"note\":\"\\\"\"}\n"}, contents(t, folder, "*.jsonl"))
	require.Equal(t, []string{"id,note\n1,a\n", "kept"}, contents(t, folder, "*.open"))
}

func TestAWriteToARemovedFileIsNotTakenForSafe(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	d, _ := connect(t, Config{URL: "file://" + folder})
	require.NoError(t, write(t, d, "trades", partOf(notes(1, "a"), nil)))
	require.NoError(t, os.RemoveAll(folder))
	require.ErrorIs(t, write(t, d, "trades", partOf(notes(2, "b"), nil)), ErrDown)
	_, err := d.Connect(t.Context())
	require.NoError(t, err)
	require.NoError(t, write(t, d, "trades", partOf(notes(2, "b"), nil)))
	require.Equal(t, []string{"{\"id\":2,\"note\":\"b\"}\n"}, contents(t, folder, "*"))
}
