// Package hdb looks after the folder of a date-partitioned database that q writes.
// A day is staged where q does not load it, and appears in one rename, after all
// that it refers to is on the disk.
package hdb

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// workName ends in $ because kdb+ passes over such names when it loads a database.
	workName = ".kafka$"
	// stateName is the file of a day's end offsets. It is in each table's folder, where
	// kdb+ reads only what .d lists; directly in the day's, it could be taken for a table.
	stateName = ".kafka"
	dayLayout = "2006.01.02"
)

// Folder is a database that this process has locked.
type Folder struct {
	// Path is absolute.
	Path string
	lock *os.File
	// symBefore is the sym file as Stage found it.
	symBefore []byte
}

// Open creates the folder if need be, and locks it until Close or the end of the process.
func Open(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: path}
	if exists(filepath.Join(path, "par.txt")) {
		return nil, fmt.Errorf("%s has a par.txt, and a segmented database is not supported", path)
	}
	if err := os.MkdirAll(f.Work(), 0o777); err != nil {
		return nil, err
	}
	f.lock, err = os.OpenFile(f.inWork("lock"), os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("another .kafka.rdb is writing to it")
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return f, nil
}

// Close releases the lock. A nil Folder has none.
func (f *Folder) Close() {
	if f != nil {
		_ = f.lock.Close() // nothing was written to it
	}
}

// Work is the folder that has the staged day, as "day", and the staged sym file.
func (f *Folder) Work() string { return filepath.Join(f.Path, workName) }

func (f *Folder) inWork(name string) string { return filepath.Join(f.Work(), name) }

func (f *Folder) dayPath(day time.Time) string { return filepath.Join(f.Path, day.Format(dayLayout)) }

// Next returns the day to open, and the state file of the day before it. If there
// is none, the day is from, or an earlier one that Begin recorded. Days after to do not count.
func (f *Folder) Next(from, to time.Time) (day time.Time, stateFile string, err error) {
	entries, err := os.ReadDir(f.Path)
	if err != nil {
		return day, "", err
	}
	var latest time.Time
	for _, entry := range entries {
		if saved, err := time.Parse(dayLayout, entry.Name()); err == nil && !saved.After(to) {
			latest = saved
		}
	}
	if !latest.IsZero() {
		stateFile, err = stateIn(f.dayPath(latest))
		if err != nil || stateFile != "" {
			return latest.AddDate(0, 0, 1), stateFile, err
		}
	}
	text, err := readIfThere(f.inWork("first"))
	if err != nil {
		return day, "", err
	}
	if first, err := time.Parse(dayLayout, string(text)); err == nil && first.After(latest) && first.Before(from) {
		from = first
	}
	if !from.After(latest) {
		return day, "", fmt.Errorf("%s was not saved by .kafka.rdb, and is never overwritten: move it away, or give a later from", f.dayPath(latest))
	}
	return from, "", nil
}

// stateIn returns the path of a day's state file, or "" if someone else wrote the day.
func stateIn(day string) (string, error) {
	tables, err := os.ReadDir(day)
	for _, t := range tables {
		if path := filepath.Join(day, t.Name(), stateName); exists(path) {
			return path, nil
		}
	}
	return "", err
}

// Begin records the first day, so that a restart on a later one does not pass over it.
func (f *Folder) Begin(day time.Time) error {
	if err := f.replace("first", []byte(day.Format(dayLayout))); err != nil {
		return err
	}
	return errors.Join(syncPath(f.Path), syncPath(filepath.Dir(f.Path)))
}

// KeepStart records where the open day begins, in the file "start" of Work.
func (f *Folder) KeepStart(start []byte) error { return f.replace("start", start) }

// replace writes a file of Work, whole or not at all.
func (f *Folder) replace(name string, content []byte) error {
	fresh := f.inWork(name + ".new")
	if err := os.WriteFile(fresh, content, 0o666); err != nil {
		return err
	}
	return moveDurably(fresh, f.inWork(name))
}

// HasBegun reports whether Begin has ever been called on the database.
func (f *Folder) HasBegun() bool { return exists(f.inWork("first")) }

// Stage clears what an earlier save left, and copies the sym file for q to extend.
// Extended in place, it could be left with half a symbol.
func (f *Folder) Stage(day time.Time) (err error) {
	if err := errors.Join(f.checkAbsent(day), f.Discard()); err != nil {
		return err
	}
	f.symBefore, err = readIfThere(filepath.Join(f.Path, "sym"))
	if err != nil || f.symBefore == nil {
		return err
	}
	return os.WriteFile(f.inWork("sym"), f.symBefore, 0o666)
}

// Discard removes what is staged.
func (f *Folder) Discard() error {
	return errors.Join(os.RemoveAll(f.inWork("day")), os.RemoveAll(f.inWork("sym")))
}

// Publish stores state with each staged table, and moves the day into the database.
func (f *Folder) Publish(day time.Time, state []byte) error {
	staged := f.inWork("day")
	tables, err := os.ReadDir(staged)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := os.WriteFile(filepath.Join(staged, t.Name(), stateName), state, 0o666); err != nil {
			return err
		}
	}
	// The sym file goes first. It only grows, so it suits the earlier days with or without this one.
	if err := f.publishSym(); err != nil {
		return err
	}
	if err := f.checkAbsent(day); err != nil {
		return err
	}
	return moveDurably(staged, f.dayPath(day))
}

func (f *Folder) publishSym() error {
	staged, err := readIfThere(f.inWork("sym"))
	if err != nil || staged == nil {
		return err
	}
	path := filepath.Join(f.Path, "sym")
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	current, err := readIfThere(path)
	if err != nil {
		return err
	}
	if !bytes.Equal(current, f.symBefore) {
		return fmt.Errorf("another program changed %s during the save", path)
	}
	if bytes.Equal(staged, current) {
		return syncPath(path)
	}
	if info, err := os.Stat(path); err == nil {
		if err := os.Chmod(f.inWork("sym"), info.Mode()); err != nil {
			return err
		}
	}
	return moveDurably(f.inWork("sym"), path)
}

func (f *Folder) checkAbsent(day time.Time) error {
	if exists(f.dayPath(day)) {
		return fmt.Errorf("%s exists, and is never overwritten: move it away", f.dayPath(day))
	}
	return nil
}

// moveDurably renames a file or folder, so that after a power cut it is there whole or not at all.
func moveDurably(from, to string) error {
	err := filepath.WalkDir(from, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(path)
	})
	if err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncPath(filepath.Dir(to))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readIfThere returns nil for a file that does not exist.
func readIfThere(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
