package records_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/load/records"
)

func readAll(file io.Reader, o records.Options) ([]string, error) {
	return drain(records.NewReader(file, o))
}

// readTwice reads as the loader does a file: once to check it, and once to use it.
func readTwice(file func() io.Reader) ([]string, error) {
	reader := records.NewReader(file(), records.Options{Format: "json"})
	reader.StartFirstPass()
	if _, err := drain(reader); err != nil {
		return nil, err
	}
	reader.Restart(file())
	return drain(reader)
}

func drain(reader *records.Reader) (all []string, err error) {
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		for i := range batch.Lines {
			all = append(all, string(batch.Records.Bytes(i)))
		}
	}
}

var sameRows = map[string]string{
	"clean":       "a,b\n\"x\ny\",1.50\né,\n",
	"windows":     "\ufeffa,b\r\n\"x\ny\",1.50\r\né,",
	"UTF-16":      "\xff\xfea\x00,\x00b\x00\n\x00\"\x00x\x00\n\x00y\x00\"\x00,\x001\x00.\x005\x000\x00\n\x00\xe9\x00,\x00",
	"semicolons":  "\"a\";\"b\"\n\"x\ny\";1.50\né;\n",
	"sep line":    "sep=:\na:b\n\"x\ny\":1.50\né:\n",
	"empty cells": "\n\t\t\na\t b\t\n\n\"x\ny\"\t 1.50\t\n\t\t\n \né\t\t\n",
	"joined":      "a,b\n\"x\ny\",1.50\na,b\né,\n",
	"JSON lines":  "{\"a\":\"x\\ny\",\"b\":1.50}\r\n\r\n{\"a\":\"é\",\"b\":null}",
	"JSON array":  "[\n {\n  \"a\": \"x\\ny\",\n  \"b\": 1.50\n },\n {\"a\": \"é\",\r \"b\": null}\n]\n",
}

func TestFormsGiveTheSameRecordsHoweverTheyArrive(t *testing.T) {
	for name, text := range sameRows {
		t.Run(name, func(t *testing.T) {
			for _, file := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				got, err := readAll(file, records.Options{})
				require.NoError(t, err)
				assert.Equal(t, []string{`{"a":"x\ny","b":1.50}`, `{"a":"é","b":null}`}, got)
			}
		})
	}
}

func TestALongFileMayChangeItsLayoutAnywhere(t *testing.T) {
	const count = 100_000
	lines := strings.Repeat(`{"a":"0123456789"}`+"\n", count)
	for odd, records := range map[string]int{"": 0, "{}{}\n": 2, "{\n}\n": 1, "[{},\n{}]\n": 2, `{"a":"` + strings.Repeat("x", 3<<20) + "\"}\n": 1} {
		got, err := readTwice(func() io.Reader { return strings.NewReader(lines + odd + lines) })
		require.NoError(t, err)
		assert.Len(t, got, 2*count+records)
	}
	_, err := readTwice(func() io.Reader { return strings.NewReader(lines + "\n{\"a\"}\n" + lines) })
	assert.ErrorContains(t, err, "line 100002: bad JSON")
}

func TestAFileThatChangesAfterItsSurveyIsCheckedAgain(t *testing.T) {
	const good = "{\"a\":1}\n{\"a\":2}\n"
	for _, changed := range []string{good[:12], strings.Replace(good, "2", "x", 1)} {
		texts := []string{good, changed}
		_, err := readTwice(func() io.Reader {
			defer func() { texts = texts[1:] }()
			return strings.NewReader(texts[0])
		})
		assert.ErrorContains(t, err, "line 2: ")
	}
}

func TestFaultsNameTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n\n3\n":       "line 4: want 2 fields",
		"a,b\n1,\"2\n":          "line 2: a quote is never closed",
		"a,b\r1,2\r":            "line 1: a line ends in CR alone",
		"Trades\na,b\n1,2\n":    "line 2: .*title",
		"Trades\na;b\n1;2\n":    "line 2: .*title",
		"Trades,\na,b\n1,2\n":   "line 2: .*title",
		"x,1\ny,2\n":            "line 1: want a header",
		"// note\n{\"a\":1}":    "line 2: .*read as CSV",
		"a,a\n1,2\n":            `line 1: the header has "a" twice`,
		"a,b;c\n":               "line 1: .*give `delimiter`",
		"a\n1\ntbd\n":           `line 3: column a: "tbd" is text, but line 2 has a number`,
		"a\ntbd\n1\n":           `line 3: column a: "1" is a number, but line 2 has text`,
		"a;b\nx;1,5\n":          "line 2: column b: .*`decimal`",
		"a;b\nx;1.234\n":        "line 2: column b: .*`decimal`",
		"a,b\nx,\"1,234\"\n":    "line 2: column b: .*`decimal`",
		"a\ncaf\xe9\n":          "line 2: .*not UTF-8",
		"{}\n{\"a\":\"\xe9\"}":  "line 2: .*not UTF-8",
		"{}\n{\"a\":}\n{}\n":    "line 2: bad JSON",
		"{}\n7\n":               "line 2: want a JSON object",
		"[{},\n{}":              "line 2: the JSON array is cut off",
		"{\"a\":1,\"a\":2}\n{}": "line 1: key .* twice",
	} {
		_, err := readAll(strings.NewReader(text), records.Options{})
		if assert.Error(t, err, text) {
			assert.Regexp(t, want, err.Error(), text)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range sameRows {
		f.Add(text)
	}
	for _, text := range []string{"{}{}\n{}\n", "{}\n{\n}\n", " {}\t\n\n{\"a\":\r1}\n", "{}\n[{}]\n", "[\n{}\n]", "{}\n{} x\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := readAll(strings.NewReader(text), records.Options{})
		for _, record := range whole {
			require.NotContains(t, record, "\n")
			// Python's NaN and Infinity pass as they were written.
			if lower := strings.ToLower(record); !strings.Contains(lower, "nan") && !strings.Contains(lower, "inf") {
				require.True(t, json.Valid([]byte(record)), record)
			}
		}
		pieces, piecesErr := readAll(iotest.OneByteReader(strings.NewReader(text)), records.Options{Format: "json"})
		if err == nil && piecesErr == nil {
			require.Equal(t, whole, pieces)
		}
		for _, file := range []func() io.Reader{
			func() io.Reader { return strings.NewReader(text) },
			func() io.Reader { return iotest.HalfReader(strings.NewReader(text)) },
		} {
			again, againErr := readTwice(file)
			if require.Equal(t, piecesErr == nil, againErr == nil); againErr == nil {
				require.Equal(t, pieces, again)
			}
		}
	})
}
