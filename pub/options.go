package pub

import (
	"math"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// sendOptions is the options that every publish takes. Each list has one item for
// all messages, one for each, or none.
type sendOptions struct {
	partitions []int32
	times      []int64
	headers    []table.Headers
	wait       time.Duration
}

// partitionAndTime returns message i with only those two fields set.
func (opts *sendOptions) partitionAndTime(i int) table.Message {
	return table.Message{Partition: option.Pick(opts.partitions, i, -1), Time: option.Pick(opts.times, i, table.NoTime)}
}

// parseSendOptions reads the options of a publish of count messages.
func parseSendOptions(set *option.Set, count int) sendOptions {
	if set.IsEmpty() {
		return sendOptions{wait: -1} // the usual case, which must not allocate
	}
	opts := sendOptions{wait: option.Wait.Read(set, -1)}
	if value, given := option.ToPartition.Get(set); given {
		opts.partitions = parsePartitions(set, value)
	}
	if value, given := option.MessageTime.Get(set); given {
		opts.times = parseTimes(set, option.MessageTime.Option, value)
	}
	if value, given := option.Headers.Get(set); given {
		var ok bool
		opts.headers, ok = option.HeaderList(value)
		if !ok {
			option.Headers.Want(set, "a dictionary of names to strings, bytes or symbols, or one for each message")
		}
	}
	checkCount := func(o *option.Option, n int) {
		if n > 1 && n != count {
			o.Fail(set, "has %d items for %s", n, messages(count))
		}
	}
	checkCount(option.ToPartition.Option, len(opts.partitions))
	checkCount(option.MessageTime.Option, len(opts.times))
	checkCount(option.Headers.Option, len(opts.headers))
	return opts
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
