package devbroker

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// shareFetchLimit divides a fetch's limit among its partitions, and lets kfake
// answer it. When kfake itself reaches that limit inside a partition, it leaves
// out the partition's aborted transactions, and their records pass as committed.
//
// kfake gives a partition nothing if its batch is larger than its share. So half of
// the limit is shared evenly, and the rest goes to the first partitions, which clients rotate.
func shareFetchLimit(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
	fetch, partitions := request.(*kmsg.FetchRequest), int32(0)
	for _, topic := range fetch.Topics {
		partitions += int32(len(topic.Partitions))
	}
	share := fetch.MaxBytes / 2 / max(partitions, 1)
	spare := fetch.MaxBytes - share*partitions
	for _, topic := range fetch.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			p.PartitionMaxBytes = min(p.PartitionMaxBytes, share+spare)
			spare -= max(p.PartitionMaxBytes-share, 0)
		}
	}
	fetch.MaxBytes = math.MaxInt32
	return nil, nil, false
}
