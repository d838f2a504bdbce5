package sub

import (
	"fmt"

	"github.com/qkafka/qkafka/kafka"
)

// logBounds is a partition's watermarks, fetched from the client on first use.
type logBounds struct {
	client    *kafka.Consumer
	partition kafka.Partition
	known     bool
	low, high int64
}

func (l *logBounds) watermarks() (low, high int64) {
	if !l.known {
		l.low, l.high = l.client.Watermarks(l.partition)
		l.known = true
	}
	return l.low, l.high
}

// lost says whether the broker gave offset in place of expected because it no
// longer has that. Compaction and transaction markers also leave holes, but
// inside the watermarks. librdkafka goes back only for a log that was rewritten,
// which may since have grown past where it was.
func (l *logBounds) lost(expected, offset int64) error {
	switch low, _ := l.watermarks(); {
	case offset > expected && low > expected:
		return fmt.Errorf("%s: offsets %d to %d were removed before they were read", l.partition, expected, min(low, offset)-1)
	case offset < expected:
		return fmt.Errorf("%s: the log was cut back or made anew before offset %d was read; it starts again at %d", l.partition, expected, offset)
	default:
		return nil
	}
}

// movesTo reports whether news that the partition ends at end changes what comes
// next. An open transaction can put that end behind us in a log that is whole.
func (l *logBounds) movesTo(expected, end int64) bool {
	_, high := l.watermarks()
	return end > expected || end < expected && high < expected && high != kafka.NoOffset
}
