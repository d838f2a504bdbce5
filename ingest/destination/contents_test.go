package destination

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestOffsetRangesMergeOnlyWhereTheyTouch(t *testing.T) {
	log := logContents{}.with(offsetRange{20, 30}).with(offsetRange{0, 5}).with(offsetRange{5, 10})
	require.Equal(t, []offsetRange{{0, 10}, {20, 30}}, log.Ranges)
	for offset, had := range map[int64]bool{0: true, 9: true, 10: false, 19: false, 20: true, 30: false} {
		require.Equal(t, had, log.overlaps(offset, offset), offset)
	}
	require.Equal(t, []offsetRange{{0, 30}}, log.with(offsetRange{8, 20}).Ranges)
}

func TestALaterMessageAtAKnownOffsetIsNew(t *testing.T) {
	log := logContents{Ranges: []offsetRange{{0, 10}, {20, 30}}, Latest: 100}
	messages := []table.Message{{Offset: 6, Time: 100}, {Offset: 7, Time: 101}}
	require.Equal(t, log, withoutReplaced(log, messages[:1], 0))
	require.Equal(t, []offsetRange{{0, 7}}, withoutReplaced(log, messages, 0).Ranges)
}

func TestAStartCompletesRecordedFilesAndRemovesTheRest(t *testing.T) {
	folder := t.TempDir()
	dead, err := openStaging(folder)
	require.NoError(t, err)
	for _, name := range []string{"recorded", "unfinished"} {
		require.NoError(t, os.WriteFile(filepath.Join(dead.path(), name), nil, 0o666))
	}
	recorded := folderContents{Logs: map[string]logContents{}, Moves: []move{{filepath.Join(dead.name, "recorded"), "date=2026-01-05/a.parquet"}}}
	require.NoError(t, recorded.save(folder))
	require.NoError(t, dead.lock.Close())

	next, err := openStaging(folder)
	require.NoError(t, err)
	defer next.close()
	require.FileExists(t, filepath.Join(folder, "date=2026-01-05/a.parquet"))
	require.NoDirExists(t, dead.path())
}
