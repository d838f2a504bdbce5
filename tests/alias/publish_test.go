package alias

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

func TestNullAndEmptyStayApart(t *testing.T) {
	for name, options := range map[string]string{"plain": "", "with headers": `{"headers":{"none":null,"empty":"","full":"h"}}`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			h := s.host()
			items := table.Of(nil, table.String(""), table.String("x"))
			batch, err := pub.Bytes(s.topic, items, items, option.From(parse(t, options)))
			require.NoError(t, err)
			require.NoError(t, h.Publish(t.Context(), batch, pub.Delivered))
			require.NoError(t, h.publish(s.topic, table.String(""), table.String(""), pub.Delivered))

			records := s.Records(s.topic)
			for i, want := range [][]byte{nil, {}, []byte("x"), {}} {
				assert.Equal(t, want, records[i].Key)
				assert.Equal(t, want, records[i].Value)
			}
			raw := h.subscribeTarget(s.topic, sub.Target{Kind: sub.Raw}, "").await(4)
			assert.Equal(t, []string{"topic", "partition", "offset", "msgtime", "msgkey", "headers", "data"}, raw.Names)
			assert.Equal(t, []string{null, "", "x", ""}, texts(raw.Column("msgkey")))
			assert.Equal(t, []string{null, "", "x", ""}, texts(raw.Column("data")))
			if options != "" {
				assert.Equal(t, []kgo.RecordHeader{{Key: "none"}, {Key: "empty", Value: []byte{}}, {Key: "full", Value: []byte("h")}}, records[0].Headers)
				assert.Equal(t, []string{null, "", "h"}, texts(raw.Column("headers").At(0).(*table.Dict).Values.(*table.Vector)))
			}
		})
	}
}

func TestQueuedRowsAreDeliveredInOrder(t *testing.T) {
	for name, wait := range map[string]func(*host) error{
		"by flush": func(h *host) error { return h.Flush(t.Context(), patience) },
		"by close": func(h *host) error { return h.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			const count = 3000
			s := newScene(t, 1)
			h := s.host(cfg{"queue.buffering.max.messages": "700"})
			rows := table.New("j", "n")
			for n := range count {
				rows.AppendRow(n)
			}
			require.NoError(t, h.Append(t.Context(), s.topic, rows, nil, nil))
			require.NoError(t, wait(h))
			assert.Equal(t, numbered(0, count), s.Values(s.topic))
		})
	}
}

func TestAPublishIsCheckedBeforeAnyOfItIsQueued(t *testing.T) {
	s := newScene(t, 1)
	h := s.host(cfg{"message.max.bytes": "1000"})
	x := table.String("x")
	for refusal, call := range map[string][2]table.Value{
		"nothing to publish":     {nil, table.Of()},
		"data must be":           {nil, table.Of(x, table.IntAtom(table.Long, 1))},
		"1 keys for 2 messages":  {table.Of(x), table.Of(x, x)},
		"message 1 is too large": {nil, table.Of(x, table.String(strings.Repeat("x", 1000)))},
	} {
		assert.ErrorContains(t, h.publish(s.topic, call[0], call[1], pub.Queued), refusal)
	}
	require.NoError(t, h.Close())
	assert.Empty(t, s.Values(s.topic))
}

func TestARefusedMessageIsNeverSilent(t *testing.T) {
	s := newScene(t, 1)
	s.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)
	h := s.host(cfg{"enable.idempotence": "false"})
	require.ErrorContains(t, h.publish(s.topic, nil, table.String("sync"), pub.Delivered), "authorization")
	require.NoError(t, h.Flush(t.Context(), patience), "the call has told of it")

	require.NoError(t, h.publish(s.topic, nil, table.String("queued"), pub.Queued))
	require.ErrorContains(t, h.Flush(t.Context(), patience), "1 message not delivered")
	assert.Equal(t, s.topic, h.awaitNotice(kafka.CodeDelivery).Topic)
	assert.Equal(t, []string{"sync", "queued"}, texts(h.Undelivered().Column("data")))

	require.NoError(t, h.publish(s.topic, nil, table.String("last"), pub.Queued))
	require.ErrorContains(t, h.Close(), "1 message not delivered")
}

func TestMessagesForAMissingPartitionTakeNoRoomInTheQueue(t *testing.T) {
	for name, options := range map[string]string{
		"all of a call": `{"partition":7}`,
		"one of a call": `{"partition":[0,7,null]}`,
		"with headers":  `{"partition":7,"headers":{"h":"x"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			const room = 5
			s := newScene(t, 1)
			h := s.host(cfg{"queue.buffering.max.messages": strconv.Itoa(room)})
			x := table.String("x")
			require.NoError(t, h.publish(s.topic, nil, x, pub.Delivered))
			h.SetTimeout(slack)
			for range room + 1 {
				batch, err := pub.Bytes(s.topic, nil, table.Of(x, x, x), option.From(parse(t, options)))
				require.NoError(t, err)
				require.ErrorContains(t, h.Publish(t.Context(), batch, pub.Delivered), "Unknown partition")
			}
			require.NoError(t, h.publish(s.topic, nil, table.String("last"), pub.Delivered))
			assert.Contains(t, s.Values(s.topic), "last")
		})
	}
}

func TestALongAppendSpreadsAsThePartitionerWould(t *testing.T) {
	const partitions, count = 4, 20_000
	rows := table.New("js", "n", "key")
	for n := range count {
		key := ""
		if n%4000 >= 3000 || n%500 == 499 { // runs of keys, and a few among the keyless
			key = "k"
		}
		rows.AppendRow(n, key)
	}
	for partitioner, spreads := range map[string]bool{"consistent_random": true, "consistent": false} {
		t.Run(partitioner, func(t *testing.T) {
			s := newScene(t, partitions)
			h := s.host(cfg{"partitioner": partitioner, "sticky.partitioning.linger.ms": "1"})
			keyed, keyless, appends := map[int32]bool{}, map[int32]bool{}, 0
			h.await("every partition to be used", func() bool {
				require.NoError(t, h.Append(t.Context(), s.topic, rows, parse(t, `{"keycol":"key"}`), nil))
				require.NoError(t, h.Flush(t.Context(), patience))
				appends++
				records := s.Records(s.topic)
				require.Len(t, records, appends*count)
				for _, record := range records {
					if record.Key == nil {
						keyless[record.Partition] = true
					} else {
						keyed[record.Partition] = true
					}
				}
				return appends > 1 && (!spreads || len(keyless) == partitions)
			})
			assert.Len(t, keyed, 1)
			assert.Equal(t, spreads, len(keyless) > 1)
		})
	}
}
