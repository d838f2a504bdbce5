package pub

import (
	"math"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// envelope is what a publish puts around its values. Each list has one item for
// all messages, one for each, or none.
type envelope struct {
	partitions []int32
	times      []int64
	headers    []table.Headers
	wait       time.Duration
}

func (e *envelope) place(i int) table.Message {
	return table.Message{Partition: option.Pick(e.partitions, i, -1), Time: option.Pick(e.times, i, table.NoTime)}
}

// parseEnvelope reads the options that every publish of count messages takes.
func parseEnvelope(set *option.Set, count int) envelope {
	if set.IsEmpty() {
		return envelope{wait: -1} // as it mostly is, for one message at a time
	}
	const longestWait = math.MaxInt64 / int64(time.Millisecond)
	e := envelope{wait: time.Duration(min(set.Int("wait", 0, -1), longestWait)) * time.Millisecond}
	if value, given := set.Get("partition"); given {
		e.partitions = parsePartitions(set, value)
	}
	if value, given := set.Get("msgtime"); given {
		e.times = parseTimes(set, "msgtime", value)
	}
	if value, given := set.Get("headers"); given {
		var ok bool
		e.headers, ok = option.HeaderList(value)
		if !ok {
			set.Want("headers", "a dictionary of names to strings, bytes or symbols, or one for each message")
		}
	}
	checkCount := func(name string, n int) {
		if n > 1 && n != count {
			set.Fail(name, "has %d items for %s", n, messages(count))
		}
	}
	checkCount("partition", len(e.partitions))
	checkCount("msgtime", len(e.times))
	checkCount("headers", len(e.headers))
	return e
}

func parsePartitions(set *option.Set, value table.Value) []int32 {
	numbers, ok := option.Wholes(value)
	if !ok {
		set.Want("partition", "a whole number, or one for each message")
	}
	partitions := make([]int32, len(numbers))
	for i, n := range numbers {
		if n == table.Long.Null() {
			n = -1
		} else if n < 0 || n >= math.MaxInt32 {
			set.Fail("partition", "%d is not a partition", n)
		}
		partitions[i] = int32(n)
	}
	return partitions
}

// parseTimes reads timestamps as Kafka's milliseconds. A null is the time of sending.
func parseTimes(set *option.Set, name string, value table.Value) []int64 {
	stamps, ok := option.Timestamps(value)
	if !ok {
		set.Fail(name, "want timestamps, got %s", table.Describe(value))
	}
	times := make([]int64, len(stamps))
	for i, stamp := range stamps {
		times[i] = table.UnixMillis(stamp)
		if stamp == table.Timestamp.Null() {
			times[i] = table.NoTime
		} else if times[i] <= 0 || stamp == table.Timestamp.Infinity() {
			set.Fail(name, "item %d is not a time after the start of 1970, as Kafka needs", i)
		}
	}
	return times
}
