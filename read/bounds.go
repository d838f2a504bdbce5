package read

import (
	"fmt"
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
	// ends is the high watermark of each partition when plan ran.
	ends map[kafka.Partition]int64
	// topicID and partitionCount are the topic's at that time.
	topicID        string
	partitionCount int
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
	if stamp, given := option.Until.Read(set); given {
		b.until = table.UnixMillis(stamp)
	}
	return b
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

// plan returns the offsets to fetch of each partition, as the topic stands now.
// narrow, unless nil, is the bounds of a select's where clause, which reduce what is fetched.
func (b *bounds) plan(cluster kafka.Cluster, topic string, narrow *bounds, deadline time.Time) ([]partitionRange, error) {
	described, err := kafka.DescribeTopic(cluster, topic, deadline)
	if err != nil {
		return nil, err
	}
	partitions := described.Partitions()
	b.topicID, b.partitionCount = described.ID, len(partitions)
	for name, ids := range map[string][]int32{"partition": b.partitions, "offset": slices.Collect(maps.Keys(b.offsetsBy))} {
		if len(ids) > 0 && int(slices.Max(ids)) >= len(partitions) {
			return nil, fmt.Errorf("option %s: %s has no partition %d", name, topic, slices.Max(ids))
		}
	}
	// limit and tail count from the ends of the unfiltered read, so narrow cannot apply.
	if narrow == nil || b.limit != unbounded || b.tail != unbounded {
		narrow = b
	}
	b.since = max(b.since, narrow.since)
	wanted := func(id int32) offsetRange { return b.offsetsOf(id).within(narrow.offsetsOf(id)) }
	partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool { return wanted(p.ID).from >= wanted(p.ID).to })

	highs, err := cluster.OffsetsAt(partitions, kafka.High, deadline)
	if err != nil {
		return nil, err
	}
	b.ends = highs
	at := int64(kafka.Low)
	if b.since > 0 {
		at = b.since
	}
	firsts, err := cluster.OffsetsAt(partitions, at, deadline)
	var ranges []partitionRange
	for _, p := range partitions {
		if r := wanted(p.ID).within(offsetRange{firsts[p], highs[p]}); firsts[p] != kafka.NoOffset && r.from < r.to {
			ranges = append(ranges, partitionRange{Partition: p, offsetRange: r})
		}
	}
	return ranges, err
}
