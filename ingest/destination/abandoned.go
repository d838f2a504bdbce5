package destination

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// openName matches only the unfinished files that this package writes.
var openName = regexp.MustCompile(`-\d{8}T\d{6}\.\d{6}Z-\w{8}(\.\w+)` + regexp.QuoteMeta(openSuffix) + `$`)

// finishAbandoned finishes the files whose writers died: they hold committed rows.
func finishAbandoned(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if match := openName.FindStringSubmatch(entry.Name()); match != nil {
			err := finishIfAbandoned(filepath.Join(folder, entry.Name()), match[1] == csvExtension)
			if err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
				return err
			}
		}
	}
	return nil
}

func finishIfAbandoned(path string, isCSV bool) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var length int64
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		length, err = wholeRecords(file, isCSV)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	return finishFile(file, length)
}

// wholeRecords returns the length up to the end of the last record. In CSV a
// newline inside quotes does not end a record.
func wholeRecords(file io.Reader, isCSV bool) (length int64, err error) {
	reader, quoted := bufio.NewReaderSize(file, 1<<20), false
	for read := int64(1); ; read++ {
		switch char, err := reader.ReadByte(); {
		case errors.Is(err, io.EOF):
			return length, nil
		case err != nil:
			return 0, err
		case char == '"' && isCSV:
			quoted = !quoted
		case char == '\n' && !quoted:
			length = read
		}
	}
}
