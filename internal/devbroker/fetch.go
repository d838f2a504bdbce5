package devbroker

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// shareFetchLimit divides a fetch's limit among its partitions, and lets kfake
// answer it. When kfake itself reaches that limit inside a partition, it leaves
// out the partition's aborted transactions, and their records pass as committed.
func shareFetchLimit(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
	fetch, partitions := request.(*kmsg.FetchRequest), int32(0)
	for _, topic := range fetch.Topics {
		partitions += int32(len(topic.Partitions))
	}
	for _, topic := range fetch.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			p.PartitionMaxBytes = min(p.PartitionMaxBytes, fetch.MaxBytes/partitions)
		}
	}
	fetch.MaxBytes = math.MaxInt32
	return nil, nil, false
}
