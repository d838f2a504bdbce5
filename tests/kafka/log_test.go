package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyCommittedTransactionsArrive(t *testing.T) {
	b := connect(t)
	topic, group := b.Topic(1), b.Group()
	b.Transact(false, records(topic, plain("aborted first"))...)
	b.Transact(true, records(topic, plain("a", "b"))...)
	b.Transact(false, records(topic, plain("aborted last"))...)

	h := open(t, b, cfg{"group.id": group})
	h.requireFinds(topic, plain("a", "b"))
	require.NoError(t, h.Close())
	require.GreaterOrEqual(t, b.Committed(group, topic)[0], int64(4))
	open(t, b, cfg{"isolation.level": "read_uncommitted"}).requireFinds(topic, plain("aborted first", "a", "b", "aborted last"))
}

func TestAnOpenTransactionHoldsBackWhatFollowsIt(t *testing.T) {
	b := connect(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, "before")
	writer, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(b.Addr(), ",")...), kgo.TransactionalID(topic))
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.BeginTransaction())
	require.NoError(t, writer.ProduceSync(t.Context(), records(topic, plain("inside"))...).FirstErr())
	b.Produce(topic, 0, "after")

	h := open(t, b, nil)
	h.requireFinds(topic, plain("before"))
	require.NoError(t, writer.EndTransaction(t.Context(), kgo.TryCommit))
	require.Equal(t, plain("before", "inside", "after"), h.awaitMessages(3))
}

func TestACompactedTopicGivesWhatIsLeft(t *testing.T) {
	b := connect(t)
	topic := b.Topic(1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
	var written []message
	for n := range 100 {
		written = append(written, message{Key: fmt.Append(nil, n%3), Value: fmt.Append(nil, n)})
	}
	written = append(written, message{Key: []byte("0")}) // a tombstone
	b.ProduceRecords(records(topic, written)...)

	// The cleaner leaves the open segment alone, and only a later write closes it.
	closer := message{Key: []byte("closer"), Value: []byte("x")}
	await(t, "a new segment", func() bool { return time.Since(b.Records(topic)[len(written)-1].Timestamp) > glance })
	b.ProduceRecords(records(topic, []message{closer})...)
	left := slices.Concat(written[97:99], written[100:], []message{closer})
	await(t, "the cleaner", func() bool { return len(b.Records(topic)) == len(left) })
	open(t, b, nil).requireFinds(topic, left)
}
