package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/qkafka/qkafka/table/records"
)

// readText returns a small file of settings, with LF for its line ends.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(records.Text(file))
	if err == nil && !utf8.Valid(text) {
		err = fmt.Errorf("%s is not UTF-8: save it as UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
