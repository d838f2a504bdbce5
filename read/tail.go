package read

import (
	"errors"
	"io"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// tailSearch finds where each partition's last n messages start. Offsets cannot
// say: compaction, transactions and the time bounds all leave holes.
type tailSearch struct {
	n int64
	// open holds, for each partition not yet settled, the offsets being looked
	// at and those found in them.
	open map[kafka.Partition]*tailWindow
	scan *scan
}

type tailWindow struct {
	partitionRange *partitionRange
	offsetRange
	missing int64 // messages still to find before the window's end
	found   []int64
}

func newTailSearch(ranges []partitionRange, n int64) *tailSearch {
	t := &tailSearch{n: n, open: map[kafka.Partition]*tailWindow{}}
	for i := range ranges {
		if s := &ranges[i]; n == 0 {
			s.from = s.to
		} else if s.to-s.from > n {
			t.open[s.Partition] = &tailWindow{partitionRange: s, offsetRange: offsetRange{s.to - n, s.to}, missing: n}
		}
	}
	return t
}

// step searches until the deadline, and reports whether every partition's start has been found.
func (t *tailSearch) step(r *Read, deadline time.Time) (bool, error) {
	for len(t.open) > 0 {
		if t.scan == nil {
			var windows []partitionRange
			for p, w := range t.open {
				windows = append(windows, partitionRange{Partition: p, offsetRange: w.offsetRange})
			}
			t.scan = r.scanOf(windows)
		}
		run, err := t.scan.next(deadline)
		switch {
		case errors.Is(err, io.EOF):
			t.scan = nil
			t.settle()
		case run == nil:
			return false, err
		default:
			w := t.open[run.Position(0).Partition]
			matching, err := r.matching(&run.Messages)
			if err != nil {
				run.Release()
				return false, err
			}
			for i := range matching.List {
				w.found = append(w.found, matching.List[i].Offset)
			}
			w.found = w.found[max(int64(len(w.found))-w.missing, 0):]
			run.Release()
		}
	}
	return true, nil
}

// settle closes the windows that held enough, and moves the others further back.
func (t *tailSearch) settle() {
	for p, w := range t.open {
		w.missing -= int64(len(w.found))
		if w.missing == 0 {
			w.partitionRange.from = w.found[0]
		}
		if w.missing == 0 || w.from == w.partitionRange.from {
			delete(t.open, p)
		}
		w.offsetRange, w.found = offsetRange{max(w.from-4*(w.to-w.from), w.partitionRange.from), w.from}, nil
	}
}
