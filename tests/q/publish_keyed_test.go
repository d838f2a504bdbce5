package q_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Long runs are partitioned by us, and short ones by librdkafka.
func TestAKeyKeepsItsPartitionAndOrderInLongAndShortPublishes(t *testing.T) {
	each(t, 1, map[string]string{
		"default":     "",
		"small queue": "cfg[`queue.buffering.max.messages]:`700",
		"few bytes":   "cfg[`queue.buffering.max.kbytes]:`2",
		"murmur2":     "cfg[`partitioner]:`murmur2_random",
	}, func(d *desk, setting string) {
		const keys, long = 50, 3000
		if setting != "" {
			d.Do(setting)
			d.reopen()
		}
		topic, sent := d.newTopic("U", 7), 0
		for _, count := range []int{keys, long, long, keys, long} {
			d.Do(fmt.Sprintf("n:%d+til %d", sent, count),
				fmt.Sprintf(`.kafka.pub[h;U;{"k",string x} each n mod %d;string n]`, keys), ".kafka.flush[h;30000]")
			sent += count
		}
		records := d.broker.Records(topic)
		require.Equal(d.t, sent, len(records))
		partitionOf, last := map[string]int32{}, map[int32]int{}
		for _, r := range records {
			n, err := strconv.Atoi(string(r.Value))
			require.NoError(d.t, err)
			require.Equal(d.t, fmt.Sprint("k", n%keys), string(r.Key))
			if partition, seen := partitionOf[string(r.Key)]; seen {
				require.Equal(d.t, partition, r.Partition, "key %s", r.Key)
				require.Greater(d.t, n, last[r.Partition])
			}
			partitionOf[string(r.Key)], last[r.Partition] = r.Partition, n
		}
	})
}
