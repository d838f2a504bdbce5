package kafka

// #include "loops.h"
import "C"

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/qkafka/qkafka/table"
)

// leadersMaxAge is how long the knowledge of a topic's leaders is relied on.
const leadersMaxAge = time.Second

// producerTopic is a topic that a producer sends to.
type producerTopic struct {
	handle *C.rd_kafka_topic_t
	// leaders is the partitions that had a leader at the last answer, or nil.
	leaders atomic.Pointer[partitionsWithLeader]
	asked   time.Time

	partition int32 // for keyless messages
	chosen    time.Time
}

type partitionsWithLeader struct {
	partitions []int32
	count      int // of all the topic's partitions
	at         time.Time
}

// keylessPartition chooses for a long run what librdkafka's partitioner would
// for each keyless message, at a third of the cost of sending it: a random
// partition that has a leader, kept for a while. It never waits for the broker,
// and gives -1 to leave the choice to librdkafka.
func (p *Producer) keylessPartition(o *producerTopic, run []table.Message) int32 {
	if p.sticky == 0 || len(run) < C.RK_CHUNK || run[0].KeyLen >= 0 || run[0].Partition >= 0 {
		return -1
	}
	leaders, now := p.recentLeaders(o), time.Now()
	if leaders == nil {
		return -1
	}
	if now.Sub(o.chosen) > p.sticky || o.chosen.Before(leaders.at) {
		o.partition, o.chosen = leaders.partitions[rand.IntN(len(leaders.partitions))], now
	}
	return o.partition
}

// recentLeaders returns the topic's leaders, or nil if none is known of late. It asks again in the background.
func (p *Producer) recentLeaders(o *producerTopic) *partitionsWithLeader {
	now := time.Now()
	if now.Sub(o.asked) > leadersMaxAge/2 {
		o.asked = now
		p.inBackground(func() { p.withMetadata(o.handle, o.noteLeaders) })
	}
	leaders := o.leaders.Load()
	if leaders == nil || len(leaders.partitions) == 0 || now.Sub(leaders.at) > leadersMaxAge {
		return nil
	}
	return leaders
}

func (o *producerTopic) noteLeaders(metadata *C.rd_kafka_metadata_t) {
	leaders := &partitionsWithLeader{at: time.Now()}
	for _, topic := range unsafe.Slice(metadata.topics, metadata.topic_cnt) {
		leaders.count = int(topic.partition_cnt)
		for _, partition := range unsafe.Slice(topic.partitions, topic.partition_cnt) {
			if topic.err == 0 && partition.leader >= 0 {
				leaders.partitions = append(leaders.partitions, int32(partition.id))
			}
		}
	}
	o.leaders.Store(leaders)
}
