package destination

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/table"
)

// openSuffix marks a file that may end in an incomplete line. Its writer holds a lock on it.
const openSuffix = ".open"

// openFile is a file that rows are still being added to.
type openFile struct {
	*os.File
	writer text.Writer
	synced int64 // the length of its whole batches
	expiry *time.Timer
}

func createFile(path, format string) (*openFile, error) {
	file, err := os.OpenFile(path+openSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	f := &openFile{File: file}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	if err == nil {
		err = SyncFolder(filepath.Dir(path))
	}
	if err == nil {
		f.writer, err = text.NewWriter(format, file)
	}
	if err != nil {
		return nil, errors.Join(err, finishFile(file, 0))
	}
	return f, nil
}

func (f *openFile) append(rows *table.Table) error {
	if err := f.writer.Write(rows); err != nil {
		return err
	}
	if err := f.writer.Flush(); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	// Stat by name also detects that the file was removed, which a write does not.
	info, err := os.Stat(f.Name())
	if err == nil {
		f.synced = info.Size()
	}
	return err
}

// finishFile cuts an open file to length, gives it its final name and closes it.
func finishFile(file *os.File, length int64) error {
	defer file.Close() // last, since it frees the lock
	if length == 0 {
		return os.Remove(file.Name())
	}
	if err := file.Truncate(length); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), strings.TrimSuffix(file.Name(), openSuffix)); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(file.Name()))
}

// ReplaceFile gives a file new content, atomically and durably. Only one process may call it on a path.
func ReplaceFile(path string, data []byte) error {
	_ = os.Remove(path + ".new") // a crash may have left it; if it stays, the next line says so
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		return err
	}
	err = os.Rename(file.Name(), path)
	if err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// SyncFolder makes the names in a folder survive a power cut.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// makeFolder is os.MkdirAll, with each new folder synced into its parent.
func makeFolder(path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return SyncFolder(parent)
}
