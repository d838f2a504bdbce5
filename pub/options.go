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
	e := envelope{wait: option.Wait.Read(set, -1)}
	if value, given := option.ToPartition.Get(set); given {
		e.partitions = parsePartitions(set, value)
	}
	if value, given := option.MessageTime.Get(set); given {
		e.times = parseTimes(set, option.MessageTime.Option, value)
	}
	if value, given := option.Headers.Get(set); given {
		var ok bool
		e.headers, ok = option.HeaderList(value)
		if !ok {
			option.Headers.Want(set, "a dictionary of names to strings, bytes or symbols, or one for each message")
		}
	}
	checkCount := func(o *option.Option, n int) {
		if n > 1 && n != count {
			o.Fail(set, "has %d items for %s", n, messages(count))
		}
	}
	checkCount(option.ToPartition.Option, len(e.partitions))
	checkCount(option.MessageTime.Option, len(e.times))
	checkCount(option.Headers.Option, len(e.headers))
	return e
}

func parsePartitions(set *option.Set, value table.Value) []int32 {
	numbers, ok := option.Wholes(value)
	if !ok {
		option.ToPartition.Want(set, "a whole number, or one for each message")
	}
	partitions := make([]int32, len(numbers))
	for i, n := range numbers {
		if n == table.Long.Null() {
			n = -1
		} else if n < 0 || n >= math.MaxInt32 {
			option.ToPartition.Fail(set, "%d is not a partition", n)
		}
		partitions[i] = int32(n)
	}
	return partitions
}

// parseTimes reads timestamps as Kafka's milliseconds. A null is the time of sending.
func parseTimes(set *option.Set, o *option.Option, value table.Value) []int64 {
	stamps, ok := option.Timestamps(value)
	if !ok {
		o.Fail(set, "want timestamps, got %s", table.Describe(value))
	}
	times := make([]int64, len(stamps))
	for i, stamp := range stamps {
		times[i] = table.UnixMillis(stamp)
		if stamp == table.Timestamp.Null() {
			times[i] = table.NoTime
		} else if times[i] <= 0 || stamp == table.Timestamp.Infinity() {
			o.Fail(set, "item %d is not a time after the start of 1970, as Kafka needs", i)
		}
	}
	return times
}
