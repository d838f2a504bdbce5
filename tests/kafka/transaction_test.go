package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

func TestTransactionThatAlternatesTopicsTakesLittleMoreMemoryThanItsMessages(t *testing.T) {
	txn, value := kafka.NewTransaction(), make([]byte, 64<<10)
	const count = 200
	for i := range count {
		txn.Add(&table.Messages{Topic: []string{"a", "b"}[i%2], Bytes: value, List: []table.Message{{ValueLen: int32(len(value))}}})
	}
	held := 0
	for _, run := range txn.Runs {
		held += cap(run.Bytes)
	}
	require.Less(t, held, 2*count*len(value))
}
