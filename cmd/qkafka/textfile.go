package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/qkafka/qkafka/load/records"
)

// The largest settings file and schema file that are read.
const (
	maxSettingsBytes = 1 << 20
	maxSchemaBytes   = 16 << 20
)

// readText returns a file of at most limit bytes, with LF for its line ends.
func readText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(records.Text(file), int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is over the limit of %d MB", path, limit>>20)
	}
	if err == nil && !utf8.Valid(text) {
		err = fmt.Errorf("%s is not UTF-8: save it as UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
