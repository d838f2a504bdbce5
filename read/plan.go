package read

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Topics returns the topics that a request names, each once.
func (r *Request) Topics() (topics []string) {
	// An address given by mistake stays whole, so that the error can hide its password.
	if strings.Contains(r.Topic, "@") {
		return []string{r.Topic}
	}
	for name := range strings.SplitSeq(r.Topic, ",") {
		if !slices.Contains(topics, name) {
			topics = append(topics, name)
		}
	}
	return topics
}

// makePlan returns the offsets to fetch of each partition, as the topics stand now.
// narrow, unless nil, is the bounds of a select's where clause, which reduce what is fetched.
func (r *Read) makePlan(narrow *bounds) (plan []partitionRange, err error) {
	b := r.bounds
	b.topics = r.request.Topics()
	if len(b.topics) > 1 && r.options.HasChanges() {
		return nil, errors.New("each topic of changes has a state of its own: read them one at a time")
	}
	if err := r.describeTopics(); err != nil {
		return nil, err
	}
	// limit and tail count from the ends of the unfiltered read, so narrow cannot apply.
	if narrow == nil || b.limit != unbounded || b.tail != unbounded {
		narrow = b
	}
	until := min(b.until, narrow.until)
	b.since = max(b.since, narrow.since)
	if !b.byTime {
		b.until = until
	} else if narrow != b {
		// A message with a late time holds back the rest of its partition, so the merge must
		// see it even though the select will drop it.
		narrow.offsets.from = 0
	}
	for _, topic := range b.topics {
		deadline := time.Now().Add(r.timeout)
		ranges, err := b.rangesOf(r.cluster, b.described[topic], narrow, deadline)
		if err == nil && until != never {
			err = r.stopAtTime(ranges, until, deadline)
		}
		if err != nil {
			return nil, err
		}
		plan = append(plan, slices.DeleteFunc(ranges, func(p partitionRange) bool { return p.from >= p.to })...)
	}
	return plan, nil
}

// describeTopics also checks that each partition named in the options is in one of the topics.
func (r *Read) describeTopics() error {
	b, most := r.bounds, 0
	b.described, b.ends = map[string]kafka.Topic{}, map[kafka.Partition]int64{}
	for _, name := range b.topics {
		topic, err := kafka.DescribeTopic(r.cluster, name, time.Now().Add(r.timeout))
		if err != nil {
			return err
		}
		b.described[name], most = topic, max(most, len(topic.Replicas))
	}
	for name, ids := range map[string][]int32{"partition": b.partitions, "offset": slices.Collect(maps.Keys(b.offsetsBy))} {
		if len(ids) > 0 && int(slices.Max(ids)) >= most {
			return fmt.Errorf("option %s: %s has no partition %d", name, r.request.Topic, slices.Max(ids))
		}
	}
	return nil
}

// rangesOf returns the offsets that both bounds allow in each of a topic's partitions, and notes their ends.
func (b *bounds) rangesOf(cluster kafka.Cluster, topic kafka.Topic, narrow *bounds, deadline time.Time) ([]partitionRange, error) {
	wanted := func(id int32) offsetRange { return b.offsetsOf(id).within(narrow.offsetsOf(id)) }
	partitions := slices.DeleteFunc(topic.Partitions(), func(p kafka.Partition) bool { return wanted(p.ID).from >= wanted(p.ID).to })
	highs, err := cluster.OffsetsAt(partitions, kafka.High, deadline)
	if err != nil {
		return nil, err
	}
	maps.Copy(b.ends, highs)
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
