package pub_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func TestABatchOfOneMessageDoesNotAllocate(t *testing.T) {
	key, value := table.String("k"), table.String("v")
	publish := func() {
		batch, err := pub.Bytes("t", key, value, option.From(nil))
		if err != nil {
			t.Fatal(err)
		}
		batch.Release()
	}
	// The least of several runs, since the race detector makes a sync.Pool drop some items.
	least := math.Inf(1)
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, publish))
	}
	assert.Zero(t, least)
}
