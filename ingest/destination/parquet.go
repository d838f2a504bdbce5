package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/format/parquet"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// DefaultParquetRollEvery is shorter than that of text files, since readers see no row until its file is finished.
const DefaultParquetRollEvery = 10 * time.Minute

var errOvertaken = errors.New("another process has written some of the same partitions to the folder")

// parquetFolder is a folder of Parquet files that has each message at most once. All of its
// unfinished files are finished together, with a record of their offsets, and a message that
// comes again is left out. Several processes may share it.
type parquetFolder struct {
	folder    string
	config    Config
	rollBytes int64
	rollEvery time.Duration

	staging *staging // nil until Connect, and after a failure
	files   *parquetFiles
	// logs has the partitions that have been read since the last Flush, and started the time of the first.
	logs    map[string]*openLog
	started time.Time
	// ends has the offset after the last message read from each log.
	ends map[string]int64
}

// openLog is what the folder had of a partition when it was first read, and what it will have after Flush.
type openLog struct{ before, after logContents }

func newParquetFolder(folder string, c Config) *parquetFolder {
	return &parquetFolder{folder: folder, config: c, rollBytes: cmp.Or(c.RollBytes, DefaultRollBytes), rollEvery: cmp.Or(c.RollEvery, DefaultParquetRollEvery)}
}

func (p *parquetFolder) String() string { return "file://" + p.folder }

func (*parquetFolder) Check() handle.RowCheck { return parquet.Check }

// IsCausedByRows is false, since Check has already rejected the rows that a file cannot hold.
func (*parquetFolder) IsCausedByRows(context.Context, *handle.Part, error) bool { return false }

func (*parquetFolder) Write(context.Context, string, *handle.Part, time.Time) error {
	return errors.New("a folder of Parquet files takes rows through Add")
}

func (p *parquetFolder) Connect(context.Context) (target handle.Target, err error) {
	target.Kind = handle.RowsTarget
	if p.config.DryRun {
		_, err = readContents(p.folder)
		return target, fileError(p, err)
	}
	_ = p.Close()
	p.staging, err = openStaging(p.folder)
	p.files, p.logs, p.ends = newParquetFiles(p.staging, p.config), map[string]*openLog{}, map[string]int64{}
	return target, fileError(p, err)
}

// Close drops the rows that have not been flushed.
func (p *parquetFolder) Close() error {
	if p.staging != nil {
		p.staging.close()
	}
	p.staging, p.files, p.logs = nil, nil, nil
	return nil
}

// unlessFailed drops the unfinished files after an error, which also frees their space on a full disk.
func (p *parquetFolder) unlessFailed(err error) error {
	if err != nil {
		_ = p.Close()
	}
	return fileError(p, err)
}

func (p *parquetFolder) Add(b *handle.Batch) (added Added, err error) {
	defer func() { err = p.unlessFailed(err) }()
	if len(p.logs) == 0 {
		p.started = time.Now()
	}
	open := len(p.logs)
	had, err := p.noteOffsets(b)
	if err != nil {
		return added, err
	}
	added.NewPartition = len(p.logs) > open
	for i := range b.Parts {
		part := &b.Parts[i]
		if part.Changes != nil {
			return added, errChangesToFiles
		}
		rows, err := p.files.add(b.Topic, part, b.Messages(), had)
		if err != nil {
			return added, err
		}
		added.Rows, added.Repeats = added.Rows+rows, added.Repeats+part.Rows.Len()-rows
	}
	return added, nil
}

// noteOffsets adds a batch's offsets to its logs. It returns what the folder had before, for
// each partition of which it had some of these offsets.
func (p *parquetFolder) noteOffsets(b *handle.Batch) (had map[int32]logContents, err error) {
	var stored *folderContents
	latest := slices.MaxFunc(b.Messages(), func(a, b table.Message) int { return cmp.Compare(a.Time, b.Time) }).Time
	had = map[int32]logContents{}
	for i, span := range b.Spans() {
		name := logName(b.Topic, span.Partition, b.TopicID(i))
		if p.logs[name] == nil {
			if stored == nil {
				stored, err = readContents(p.folder)
			}
			if err != nil {
				return nil, err
			}
			p.logs[name] = &openLog{stored.Logs[name], stored.Logs[name]}
		}
		log := p.logs[name]
		if log.after.overlaps(span.First, span.Last) {
			log.after = withoutReplaced(log.after, b.Messages(), span.Partition)
		}
		if log.after.overlaps(span.First, span.Last) {
			had[span.Partition] = log.after
		}
		// The offsets since the last batch hold no message. Taking them in keeps the ranges few.
		from := span.First
		if end, read := p.ends[name]; read {
			from = min(from, end)
		}
		p.ends[name] = span.Last + 1
		log.after = log.after.with(offsetRange{from, span.Last + 1})
		log.after.Latest = max(log.after.Latest, latest)
	}
	return had, nil
}

// withoutReplaced forgets the offsets that now belong to other messages, as after a log is truncated,
// or created again on a broker with no topic ids. A message later than any that the folder has shows that.
func withoutReplaced(had logContents, messages []table.Message, partition int32) logContents {
	for _, m := range messages {
		if m.Partition == partition && m.Time > had.Latest && had.overlaps(m.Offset, m.Offset) {
			return had.before(m.Offset)
		}
	}
	return had
}

func (p *parquetFolder) IsDue() bool {
	return len(p.logs) > 0 && (time.Since(p.started) >= p.rollEvery || p.files.isFull(p.rollBytes))
}

func (p *parquetFolder) Flush() error {
	if len(p.logs) == 0 {
		return nil
	}
	moves, err := p.files.finish()
	if err == nil {
		err = p.staging.withContents(func(c *folderContents) error { return p.publish(c, moves) })
	}
	clear(p.logs)
	return p.unlessFailed(err)
}

func (p *parquetFolder) publish(c *folderContents, moves []move) error {
	for name, log := range p.logs {
		if !slices.Equal(c.Logs[name].Ranges, log.before.Ranges) {
			return down(fmt.Errorf("%w, such as %s", errOvertaken, name))
		}
		c.Logs[name] = log.after
	}
	c.Moves = moves
	if err := c.save(p.folder); err != nil {
		return err
	}
	return c.finishMoves(p.folder)
}
