package destination

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// stateFolder starts with an underscore, so readers of Hive-style folders pass over it.
	stateFolder   = "_qkafka"
	stagingPrefix = "open-"
)

// staging is one process's folder of unfinished files, which it keeps locked.
type staging struct {
	folder string // the destination's
	name   string // relative to folder
	lock   *os.File
}

// openStaging completes or removes what dead processes left in a folder, and makes room for this one.
func openStaging(folder string) (*staging, error) {
	s := &staging{folder: folder, name: filepath.Join(stateFolder, stagingPrefix+strings.ToLower(rand.Text()))}
	if err := makeFolder(filepath.Join(folder, stateFolder)); err != nil {
		return nil, err
	}
	err := s.withContents(func(*folderContents) (err error) {
		err = removeAbandoned(filepath.Join(folder, stateFolder))
		if err == nil {
			err = makeFolder(s.path())
		}
		if err == nil {
			s.lock, err = lockFile(s.path()+"/lock", syscall.LOCK_NB)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *staging) path() string { return filepath.Join(s.folder, s.name) }

// withContents calls use while no other process can change the folder, and no file is half moved.
func (s *staging) withContents(use func(*folderContents) error) error {
	lock, err := lockFile(filepath.Join(s.folder, stateFolder, "lock"), 0)
	if err != nil {
		return err
	}
	defer lock.Close()
	c, err := readContents(s.folder)
	if err != nil {
		return err
	}
	if err := c.finishMoves(s.folder); err != nil {
		return err
	}
	return use(c)
}

// close removes the files that the folder's contents do not include. If it fails, the next start does that.
func (s *staging) close() {
	_ = s.lock.Close()
	_ = s.withContents(func(*folderContents) error { return os.RemoveAll(s.path()) })
}

func removeAbandoned(state string) error {
	entries, err := os.ReadDir(state)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		path := filepath.Join(state, entry.Name())
		lock, err := lockFile(path+"/lock", syscall.LOCK_NB)
		if err == nil {
			err = errors.Join(lock.Close(), os.RemoveAll(path))
		}
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
	}
	return nil
}

// lockFile creates a file if need be, and locks it until it is closed.
func lockFile(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// stagedFile is a file in a staging folder. It is open only during a write, so
// that a batch with thousands of dates does not run out of descriptors.
type stagedFile struct {
	path string
	size int64
}

func (f *stagedFile) Write(data []byte) (n int, err error) {
	flags := os.O_WRONLY | os.O_APPEND
	if f.size == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(f.path, flags, 0o666)
	if err != nil {
		return 0, err
	}
	n, err = file.Write(data)
	f.size += int64(n)
	return n, errors.Join(err, file.Close())
}

func (f *stagedFile) sync() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
