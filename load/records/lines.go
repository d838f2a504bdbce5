package records

import (
	"bytes"
	"hash/maphash"
	"runtime"
	"slices"
	"unicode/utf8"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// checkedLines holds the hash of each block of lines that was valid, so that a second pass
// checks only blocks that have changed. It is nil if there will be no second pass.
type checkedLines map[uint64]bool

var seed = maphash.MakeSeed()

// takeLines is the fast path for JSON lines, which it validates in parallel. If every
// complete line in the window is blank or one object, it consumes them all. Otherwise it
// consumes nothing and reports false, and the slow path finds any error.
func (p *jsonParser) takeLines(w *window, into *Batch) bool {
	text, out := w.lines(), into.Records.Elem
	for line, rest := w.line, text; len(rest) > 0; line++ {
		var record []byte
		record, rest, _ = bytes.Cut(rest, []byte{'\n'})
		if len(record) > 0 && (record[0] != '{' || record[len(record)-1] != '}') {
			record = bytes.Trim(record, " \t\r")
		}
		if len(record) > 0 {
			out.Data = append(out.Data, record...)
			into.endRecord(line)
		}
	}
	hash := maphash.Bytes(seed, text)
	if !p.checked[hash] && !areObjects(into.Records) {
		into.clear()
		return false
	}
	w.take(len(text))
	if p.checked != nil {
		p.checked[hash] = true
	}
	return true
}

// missesPerShape keeps a file of many shapes from paying to learn each.
const missesPerShape = 64

func areObjects(records *table.Vector) bool {
	text, count := records.Elem.Data, records.Len()
	valid := make([]bool, 4*runtime.GOMAXPROCS(0))
	_ = table.Parallel(len(valid), len(text), func(worker int) error {
		var scanner json.Scanner
		var t tape.Tape
		var usual shape
		misses := 0
		from, to := count*worker/len(valid), count*(worker+1)/len(valid)
		for i := from; i < to; i++ {
			record := records.Bytes(i)
			if usual.matches(record) {
				continue
			}
			t.Reset(record)
			if t.Source[0] != '{' || scanner.Value(&t, 0, 0) != len(t.Source) {
				return nil
			}
			if misses%missesPerShape == 0 {
				usual.learn(record)
			}
			misses++
		}
		part := text[records.Start(from):records.Start(to)]
		valid[worker] = utf8.Valid(part) && bytes.IndexByte(part, '\r') < 0
		return nil
	})
	return !slices.Contains(valid, false)
}
