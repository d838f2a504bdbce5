package read

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// bounds says which of a topic's messages a read takes.
type bounds struct {
	partitions   []int32 // nil for all
	partitionIDs offsetRange
	offsets      offsetRange
	// offsetsBy, unless nil, lists the only partitions to read, with their offsets.
	offsetsBy map[int32]offsetRange
	// since and until are Unix milliseconds, both included.
	since, until int64
	limit, tail  int64
	// lateness is how far out of order a partition's times can be, or below 0 if unknown.
	lateness time.Duration
	// byTime merges the partitions by message time.
	byTime bool

	// The rest is as the topics stood when the plan was made. ends has the high watermarks.
	topics    []string
	described map[string]kafka.Topic
	ends      map[kafka.Partition]int64
}

// offsetRange is the offsets in [from, to).
type offsetRange struct{ from, to int64 }

func (r offsetRange) within(o offsetRange) offsetRange {
	return offsetRange{max(r.from, o.from), min(r.to, o.to)}
}

const (
	unbounded = math.MaxInt64
	never     = math.MaxInt64
)

func parseBounds(set *option.Set) *bounds {
	b := &bounds{
		partitionIDs: offsetRange{0, unbounded}, offsets: offsetRange{0, unbounded}, since: math.MinInt64, until: never,
		limit: option.Limit.Read(set, unbounded), tail: option.Tail.Read(set, unbounded),
		lateness: option.Lateness.Read(set, -1), byTime: option.Order.OrDefault(set) == "msgtime",
	}
	if value, given := option.Partition.Get(set); given {
		numbers, ok := option.Wholes(value)
		if !ok {
			option.Partition.Want(set, "a whole number or a list of them")
		}
		b.partitions = parsePartitionIDs(set, option.Partition.Option, numbers)
	}
	value, given := option.Offset.Get(set)
	if dict, isDict := value.(*table.Dict); isDict {
		b.offsetsBy = parseRanges(set, dict)
	} else if given {
		b.offsets = parseRange(set, value)
	}
	if stamp, given := option.Since.Read(set); given {
		b.since = table.FirstMillis(stamp)
	}
	if stamp, given := option.Until.ReadEnd(set); given {
		b.until = table.UnixMillis(stamp)
	}
	return b
}

// parseOwnBounds reads the bounds that a user gave, where a reversed range is a mistake.
// In a select's where clause it only matches nothing.
func parseOwnBounds(set *option.Set) *bounds {
	b := parseBounds(set)
	since, hasSince := option.Since.Read(set)
	if until, hasUntil := option.Until.ReadEnd(set); hasSince && hasUntil && until < since {
		option.Until.Fail(set, "%s is before msgtime, %s", timeText(until), timeText(since))
	}
	for _, r := range append(slices.Collect(maps.Values(b.offsetsBy)), b.offsets) {
		if r.to != unbounded && r.from >= r.to {
			option.Offset.Fail(set, "the range from %d to %d is reversed", r.from, r.to-1)
		}
	}
	return b
}

func timeText(stamp int64) string {
	return time.Unix(0, table.EpochNanos).Add(time.Duration(stamp)).UTC().Format(time.RFC3339Nano)
}

func parsePartitionIDs(set *option.Set, o *option.Option, numbers []int64) []int32 {
	ids := make([]int32, len(numbers))
	for i, n := range numbers {
		var err error
		ids[i], err = kafka.PartitionID(n)
		if err != nil {
			o.Fail(set, "%v", err)
		}
	}
	return ids
}

func parseRange(set *option.Set, value table.Value) offsetRange {
	pair, ok := option.Wholes(value)
	if !ok || len(pair) != 2 {
		option.Offset.Want(set, "a from-to pair of whole numbers, or a dictionary of partition to such a pair")
		return offsetRange{}
	}
	r := offsetRange{max(pair[0], 0), unbounded}
	if pair[1] != table.Long.Null() {
		r.to = min(pair[1], unbounded-1) + 1
	}
	if slices.ContainsFunc(pair, func(n int64) bool { return n < 0 && n != table.Long.Null() }) {
		option.Offset.Fail(set, "is below 0; for the last messages use the option tail")
	}
	return r
}

func parseRanges(set *option.Set, dict *table.Dict) map[int32]offsetRange {
	numbers, ok := option.Wholes(dict.Keys)
	if texts, areText := option.Texts(dict.Keys); !ok && areText { // the keys of a JSON object are text
		numbers, ok = make([]int64, len(texts)), true
		for i, text := range texts {
			var err error
			numbers[i], err = strconv.ParseInt(text, 10, 64)
			ok = ok && err == nil
		}
	}
	pairs, isList := table.Items(dict.Values)
	if !ok || !isList {
		option.Offset.Want(set, "a dictionary of partition to a from-to pair")
		return nil
	}
	byPartition := map[int32]offsetRange{}
	for i, id := range parsePartitionIDs(set, option.Offset.Option, numbers) {
		byPartition[id] = parseRange(set, pairs[i])
	}
	return byPartition
}

// offsetsOf returns the offsets that the bounds allow in a partition.
func (b *bounds) offsetsOf(id int32) offsetRange {
	switch {
	case b.partitions != nil && !slices.Contains(b.partitions, id), int64(id) < b.partitionIDs.from, int64(id) >= b.partitionIDs.to:
		return offsetRange{}
	case b.offsetsBy != nil:
		return b.offsetsBy[id]
	default:
		return b.offsets
	}
}

func (b *bounds) takesOffset(m *table.Message) bool { return m.Offset >= b.offsetsOf(m.Partition).from }

func (b *bounds) takesTime(m *table.Message) bool { return m.Time >= b.since && m.Time <= b.until }
