package records

import (
	"bytes"
	"errors"
)

// Raw is the Format in which each line that is not empty is a record, whatever it holds.
const Raw = "raw"

type rawParser struct{}

func (rawParser) parse(w *window, into *Batch) error {
	text, number := w.lines(), w.line
	if number == 1 && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return AtLine(1, errors.New("the lines end in CR alone, and would go as one message: end them with LF or CRLF"))
	}
	for line := range bytes.Lines(text) {
		if content, ended := bytes.CutSuffix(line, []byte("\n")); ended {
			line = bytes.TrimSuffix(content, []byte("\r"))
		}
		if len(line) > 0 {
			into.Records.Elem.Data = append(into.Records.Elem.Data, line...)
			into.endRecord(number)
		}
		number++
	}
	w.take(len(text))
	return nil
}
