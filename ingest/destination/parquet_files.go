package destination

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/format/parquet"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

const (
	// parquetMemory bounds what the writers of all unfinished files hold.
	parquetMemory = 96 << 20
	// maxUnfinished is the number of unfinished files at which all are finished.
	maxUnfinished = 2000
	dateKey       = "date"
	// noDay stands for a message with no time, or one past the year 9999. Hive names its folder as null.
	noDay     = -1
	nullDate  = "__HIVE_DEFAULT_PARTITION__"
	dayMillis = 24 * 60 * 60 * 1000
	lastDay   = 2932896 // 9999-12-31
)

// parquetFiles is the unfinished files of a parquetFolder.
type parquetFiles struct {
	staging        *staging
	byDate, topics bool
	namer          namer
	all            []*parquetFile
	open           map[fileKey]*parquetFile // those that take more rows
	memory         int                      // of their writers
}

type fileKey struct {
	topic string
	day   int64 // since 1970
}

type parquetFile struct {
	stagedFile
	move
	key    fileKey
	writer *parquet.Writer // nil once the footer is written
	memory int
}

func newParquetFiles(s *staging, c Config) *parquetFiles {
	return &parquetFiles{staging: s, byDate: c.PartitionBy == dateKey, topics: c.SeveralTopics, open: map[fileKey]*parquetFile{}}
}

// add writes each row to the file of its day, unless had includes its message. It returns how many it wrote.
func (f *parquetFiles) add(topic string, part *handle.Part, messages []table.Message, had map[int32]logContents) (written int, err error) {
	const repeat = noDay - 1
	dayOf := func(row int) int64 {
		m := &messages[part.Source[row]]
		switch {
		case len(had) > 0 && had[m.Partition].overlaps(m.Offset, m.Offset):
			return repeat
		case !f.byDate || m.Time < 0 || m.Time/dayMillis > lastDay:
			return noDay
		}
		return m.Time / dayMillis
	}
	for from, to, count := 0, 0, part.Rows.Len(); from < count; from = to {
		day := dayOf(from)
		for to++; to < count && dayOf(to) == day; {
			to++
		}
		if day == repeat {
			continue
		}
		if err := f.write(fileKey{topic, day}, part.Rows, from, to); err != nil {
			return 0, err
		}
		written += to - from
	}
	return written, nil
}

func (f *parquetFiles) write(key fileKey, rows *table.Table, from, to int) error {
	if file := f.open[key]; file != nil && !file.writer.Takes(rows, from, to) {
		if err := f.close(file); err != nil {
			return err
		}
	}
	if f.open[key] == nil {
		f.create(key, rows)
	}
	file := f.open[key]
	if err := file.writer.Write(rows, from, to); err != nil {
		return err
	}
	f.measure(file)
	// One file's memory is bounded by its row group, so the last may stay open.
	for f.memory > parquetMemory && len(f.open) > 1 {
		others := slices.DeleteFunc(slices.Collect(maps.Values(f.open)), func(other *parquetFile) bool { return other == file })
		// A file that has just ended a row group has little to write, so the most rows go first.
		largest := slices.MaxFunc(others, func(a, b *parquetFile) int {
			return cmp.Or(cmp.Compare(a.writer.Waiting(), b.writer.Waiting()), cmp.Compare(a.memory, b.memory))
		})
		if err := f.free(largest); err != nil {
			return err
		}
	}
	return nil
}

func (f *parquetFiles) measure(file *parquetFile) {
	f.memory -= file.memory
	file.memory = file.writer.Memory()
	f.memory += file.memory
}

// free ends a file's row group, or the file if that would save no memory.
func (f *parquetFiles) free(file *parquetFile) error {
	shrank, err := file.writer.Shrink()
	if !shrank {
		return f.close(file)
	}
	f.measure(file)
	return err
}

func (f *parquetFiles) create(key fileKey, like *table.Table) {
	var folder string
	var reserved []string
	if f.topics {
		folder = visible(key.topic)
	}
	if f.byDate {
		date := nullDate
		if key.day != noDay {
			date = time.UnixMilli(key.day * dayMillis).UTC().Format(time.DateOnly)
		}
		folder, reserved = filepath.Join(folder, dateKey+"="+date), []string{dateKey}
	}
	name := visible(f.namer.next(key.topic))
	file := &parquetFile{key: key, move: move{filepath.Join(f.staging.name, name+openSuffix), filepath.Join(folder, name+".parquet")}}
	file.path = filepath.Join(f.staging.folder, file.From)
	file.writer = parquet.NewPartWriter(&file.stagedFile, like, reserved...)
	f.open[key], f.all = file, append(f.all, file)
}

// visible escapes a first character that would make readers pass over a file or a folder.
func visible(name string) string {
	if strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
		return fmt.Sprintf("%%%X%s", name[0], name[1:])
	}
	return name
}

// close writes a file's footer. The file stays in the staging folder.
func (f *parquetFiles) close(file *parquetFile) error {
	writer := file.writer
	delete(f.open, file.key)
	f.memory, file.writer = f.memory-file.memory, nil
	return writer.Close()
}

// isFull counts rows that are still in memory at their size before compression.
func (f *parquetFiles) isFull(rollBytes int64) bool {
	return len(f.all) >= maxUnfinished || slices.ContainsFunc(f.all, func(file *parquetFile) bool {
		return file.size >= rollBytes || file.writer != nil && file.size+int64(file.writer.Waiting()) >= rollBytes
	})
}

// finish makes every file whole and synced, and returns the moves that would put them in place.
func (f *parquetFiles) finish() (moves []move, err error) {
	for _, file := range f.open {
		if err := f.close(file); err != nil {
			return nil, err
		}
	}
	for _, file := range f.all {
		if err := file.sync(); err != nil {
			return nil, err
		}
		moves = append(moves, file.move)
	}
	f.all = nil
	return moves, SyncFolder(f.staging.path())
}
