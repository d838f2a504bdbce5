package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/csv"
)

var sepLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[,;]*\r?\n`)

// chooseDelimiter creates the splitter. It does nothing until the first line is complete.
func (p *csvParser) chooseDelimiter(w *window) error {
	w.take(len(w.text) - len(bytes.TrimLeft(w.text, "\r\n")))
	text, o := w.lines(), &p.options
	if len(text) == 0 {
		return nil
	}
	if match := sepLine.FindSubmatch(text); match != nil {
		o.Delimiter = cmp.Or(o.Delimiter, string(match[1]))
		w.take(len(match[0]))
	}
	if o.Delimiter == "" {
		fitting, err := delimitersOf(text)
		switch {
		case errors.Is(err, csv.ErrTooWide):
			return w.errorAt(0, csv.ErrTooWide)
		case len(fitting) > 1:
			return w.errorAt(0, fmt.Errorf("any of %q could separate the fields: give `delimiter`", fitting))
		case len(fitting) == 1:
			o.Delimiter = fitting[0]
		case errors.Is(err, csv.ErrUnclosed) && !w.ended:
			return nil
		default:
			o.Delimiter, p.columns.undelimited = ",", true
		}
	}
	p.splitter = csv.NewSplitter(o.Delimiter)
	return nil
}

// delimitersOf returns the delimiters that give the first line the most fields.
func delimitersOf(text []byte) (fitting []string, errs error) {
	most := 2
	for _, delimiter := range csv.CommonDelimiters {
		splitter := csv.NewSplitter(delimiter)
		splitter.Reset(text)
		fields, err := splitter.Next()
		errs = errors.Join(errs, err)
		if len(fields) > most {
			most, fitting = len(fields), nil
		}
		if len(fields) == most {
			fitting = append(fitting, delimiter)
		}
	}
	return fitting, errs
}

func namesOf(header []field) ([]string, error) {
	var names []string
	seen := make(map[string]bool, len(header))
	for _, f := range header {
		name := bytes.TrimSpace(f.text)
		switch {
		case !utf8.Valid(name) || bytes.IndexByte(name, 0) >= 0:
			return nil, errNotText
		case !f.quoted && kindOfBare(name) == number:
			return nil, fmt.Errorf("want a header, got the number %.40s: `names` gives the columns of a file that has none, or with `skip` 1 replaces its header", name)
		case len(name) > 0 && seen[string(name)]:
			return nil, fmt.Errorf("the header has %.60q twice", name)
		}
		names, seen[string(name)] = append(names, string(name)), true
	}
	return names, nil
}

// withIndex names a first column that has no name, where pandas and R write row labels.
func withIndex(header []string) []string {
	if header[0] != "" {
		return header
	}
	name := "index"
	if slices.Contains(header, name) {
		name = "level_0" // as pandas does
	}
	return append([]string{name}, header[1:]...)
}
