package destination

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// The values that stand in for the fields of Config that are zero.
const (
	DefaultFormat    = "json"
	DefaultRollBytes = 256 << 20
	DefaultRollEvery = time.Hour
)

const (
	// maxTopicLength leaves room for the rest of a name in the 255 bytes that file systems allow.
	maxTopicLength = 200
	csvExtension   = ".csv"
	stampLayout    = "20060102T150405.000000Z"
)

var extensions = map[string]string{"csv": csvExtension, "json": ".jsonl"}

var errChangesToFiles = errors.New("files cannot take deletes or change events: send them to a keyed table")

// files is a folder of rolling files, with one open for each topic.
type files struct {
	folder    string
	format    string
	rollBytes int64
	rollEvery time.Duration
	dryRun    bool

	mu       sync.Mutex // timers finish files too
	open     map[string]*openFile
	namer    namer
	timerErr error // from finishing an expired file; the next Write or Close returns it
}

func newFiles(folder string, c Config) (Destination, error) {
	f := &files{
		folder: folder, format: cmp.Or(c.Format, DefaultFormat), dryRun: c.DryRun, open: map[string]*openFile{},
		rollBytes: cmp.Or(c.RollBytes, DefaultRollBytes), rollEvery: cmp.Or(c.RollEvery, DefaultRollEvery),
	}
	switch {
	case folder == "":
		return nil, errors.New("the destination file:// needs a folder")
	case extensions[f.format] == "" && f.format != "parquet":
		return nil, fmt.Errorf("the format of files must be csv, json or parquet, not %q", f.format)
	case c.Function != "" || c.TLS || c.CAFile != "":
		return nil, errors.New("a function and TLS are for kdb:// destinations")
	case f.format == "parquet":
		return newParquetFolder(folder, c), nil
	}
	return f, nil
}

func (f *files) String() string { return "file://" + f.folder }

func (f *files) Check() handle.RowCheck { return text.CheckFor(f.format) }

// IsCausedByRows is false, since Check has already rejected the rows that a file cannot hold.
func (*files) IsCausedByRows(context.Context, *handle.Part, error) bool { return false }

func (f *files) Connect(context.Context) (handle.Target, error) {
	if f.dryRun {
		_, err := os.ReadDir(f.folder)
		if errors.Is(err, os.ErrNotExist) {
			err = nil // a real run makes it
		}
		return handle.Target{Kind: handle.RowsTarget, AsSent: true}, fileError(f, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	err := makeFolder(f.folder)
	if err == nil {
		err = finishAbandoned(f.folder)
	}
	return handle.Target{Kind: handle.RowsTarget, AsSent: true}, fileError(f, err)
}

func (f *files) Write(_ context.Context, topic string, part *handle.Part, _ time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.timerErr; err != nil {
		f.timerErr = nil
		return fileError(f, err)
	}
	if part.Changes != nil {
		return fileError(f, errChangesToFiles)
	}
	if part.Rows.Len() == 0 {
		return nil
	}
	err := f.append(topic, part.Rows)
	if errors.Is(err, text.ErrColumnsChanged) {
		err = f.finish(topic)
		if err == nil {
			err = f.append(topic, part.Rows)
		}
	}
	if err != nil || f.open[topic].synced >= f.rollBytes {
		err = cmp.Or(err, f.finish(topic))
	}
	return fileError(f, err)
}

func (f *files) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.timerErr
	for topic := range f.open {
		err = errors.Join(err, f.finish(topic))
	}
	return fileError(f, err)
}

func (f *files) append(topic string, rows *table.Table) error {
	if f.open[topic] == nil {
		file, err := createFile(filepath.Join(f.folder, f.namer.next(topic)+extensions[f.format]), f.format)
		if err != nil {
			return err
		}
		f.open[topic] = file
		file.expiry = time.AfterFunc(f.rollEvery, func() { f.expire(topic, file) })
	}
	return f.open[topic].append(rows)
}

// namer names files, without their extension.
type namer struct{ lastStamp time.Time }

// next sorts after every earlier name of the topic, even if the clock steps back.
func (n *namer) next(topic string) string {
	n.lastStamp = time.UnixMicro(max(time.Now().UnixMicro(), n.lastStamp.UnixMicro()+1)).UTC()
	return fmt.Sprintf("%.*s-%s-%.8s", maxTopicLength, url.PathEscape(topic), n.lastStamp.Format(stampLayout), strings.ToLower(rand.Text()))
}

func (f *files) expire(topic string, file *openFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open[topic] == file {
		f.timerErr = errors.Join(f.timerErr, f.finish(topic))
	}
}

func (f *files) finish(topic string) error {
	file := f.open[topic]
	if file == nil {
		return nil
	}
	delete(f.open, topic)
	file.expiry.Stop()
	return finishFile(file.File, file.synced)
}

// temporaryErrors can be fixed by an operator while the service retries.
var temporaryErrors = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.ESTALE, syscall.EMFILE, syscall.ENFILE, os.ErrNotExist}

func fileError(d Destination, err error) error {
	if err == nil {
		return nil
	}
	if slices.ContainsFunc(temporaryErrors, func(fault error) bool { return errors.Is(err, fault) }) {
		err = down(err)
	}
	return fmt.Errorf("%s: %w", d, err)
}
