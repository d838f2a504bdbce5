package kafka

// #include "loops.h"
import "C"

import (
	"hash/crc32"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// crcPartitioner is librdkafka's default, which sends a key to its CRC-32 modulo the partitions.
const crcPartitioner = "consistent_random"

// mostGrouped is the most messages that are put in order of partition at once.
const mostGrouped = 8192

// grouping is the memory that groupByPartition reuses.
type grouping struct {
	partitions []int32
	next       []int // for each partition, where its next message goes
	list       []table.Message
}

// groupByPartition returns the leading keyed messages of a long run, each with the partition that
// librdkafka would choose. A partition's messages are together, and keep their order. librdkafka
// then allocates them side by side, and its several walks over a batch stay in cache.
//
// It takes only what the queue has room for, so what is queued is always a prefix of the run.
// It returns nil to leave the choice to librdkafka.
func (p *Producer) groupByPartition(topic *producerTopic, ms *table.Messages, from int) []table.Message {
	run := ms.List[from:]
	isKeyed := func(m *table.Message) bool { return m.KeyLen > 0 && m.Partition < 0 }
	if !p.hashesWithCRC || len(run) < C.RK_CHUNK || !isKeyed(&run[0]) {
		return nil
	}
	leaders := p.recentLeaders(topic)
	if leaders == nil {
		return nil
	}
	g := &p.grouping
	g.partitions, g.next = g.partitions[:0], append(g.next[:0], make([]int, leaders.count)...)
	room := p.roomBytes.Load()
	for i := range min(int64(len(run)), mostGrouped, p.roomMessages.Load()) {
		m := &run[i]
		room -= int64(max(m.ValueLen, 0))
		if room < 0 || !isKeyed(m) {
			break
		}
		partition := crc32.ChecksumIEEE(ms.Bytes[m.Start:][:m.KeyLen]) % uint32(leaders.count)
		g.partitions = append(g.partitions, int32(partition))
		g.next[partition]++
	}
	if len(g.partitions) < C.RK_CHUNK {
		return nil
	}
	total := 0
	for partition, count := range g.next {
		g.next[partition], total = total, total+count
	}
	g.list = slices.Grow(g.list[:0], total)[:total]
	for i, partition := range g.partitions {
		m := &g.list[g.next[partition]]
		*m = run[i]
		m.Partition = partition
		g.next[partition]++
	}
	return g.list
}
