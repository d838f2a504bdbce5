package alias

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// Uncompressed messages are decoded where they lie in a fetch response, and that
// memory is used again. So everything is checked only after all have come.
func TestManyUncompressedMessagesArriveUnchanged(t *testing.T) {
	const count, partitions, rejectEvery = 30_000, 3, 101
	s := newScene(t, partitions)
	textOf := func(n int64) string { return strings.Repeat(fmt.Sprintf("%07d,", n), 100+int(n%50)) }
	var records []*kgo.Record
	for n := range int64(count) {
		value := fmt.Sprintf(`{"n":%d,"text":%q}`, n, textOf(n))
		if n%rejectEvery == 0 {
			value = fmt.Sprintf(`{"n":"bad%d","text":%q}`, n, textOf(n))
		}
		records = append(records, &kgo.Record{Topic: s.topic, Partition: int32(n % partitions), Key: fmt.Append(nil, "key", n), Value: []byte(value),
			Headers: []kgo.RecordHeader{{Key: fmt.Sprint("name", n), Value: fmt.Append(nil, "header", n)}}})
	}
	s.ProduceWith(records, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(100_000))

	// check compares each row with the record at its position, and returns their number.
	check := func(t *testing.T, tables []*table.Table, compare func(rows *table.Table, i int, n int64)) (seen int) {
		next := map[int64]int64{}
		for _, rows := range tables {
			for i := range rows.Len() {
				partition, offset := rows.Column("partition").Int(i), rows.Column("offset").Int(i)
				require.GreaterOrEqual(t, offset, next[partition])
				next[partition] = offset + 1
				n := offset*partitions + partition
				require.Equal(t, records[n].Key, rows.Column("msgkey").Bytes(i))
				if headers := rows.Column("headers"); headers != nil {
					sent := records[n].Headers[0]
					require.Equal(t, table.Headers(nil).Append(sent.Key, sent.Value).Dict(), headers.Items[i])
				}
				compare(rows, i, n)
			}
			seen += rows.Len()
		}
		return seen
	}
	const rejected = (count + rejectEvery - 1) / rejectEvery
	checkDecoded := func(t *testing.T, accepted, rejects []*table.Table) {
		require.Equal(t, count-rejected, check(t, accepted, func(rows *table.Table, i int, n int64) {
			require.Equal(t, n, rows.Column("n").Int(i))
			require.Equal(t, textOf(n), string(rows.Column("text").Bytes(i)))
		}))
		require.Equal(t, rejected, check(t, rejects, func(rows *table.Table, i int, n int64) {
			require.Equal(t, records[n].Value, rows.Column("bytes").Bytes(i))
			require.Contains(t, string(rows.Column("error").Bytes(i)), fmt.Sprintf(`"bad%d"`, n))
		}))
	}
	const decoding = `"decode":"json","types":{"n":"j"},"meta":["partition","offset","msgkey","headers"]`

	t.Run("to a raw target", func(t *testing.T) {
		g := s.host(cfg{"group.id": s.Group()}).subscribeTarget(s.topic, sub.Target{Kind: sub.Raw}, "")
		g.host.await("every message", func() bool { return g.count >= count })
		require.Equal(t, count, check(t, g.batches, func(rows *table.Table, i int, n int64) {
			require.Equal(t, records[n].Value, rows.Column("data").Bytes(i))
		}))
	})
	t.Run("as rows, rejects and dead letters", func(t *testing.T) {
		dead := s.Topic(1)
		g := s.host().subscribe(s.topic, fmt.Sprintf(`{%s,"dead_letter":%q,"max_per_wake":700}`, decoding, dead))
		var rejects []*table.Table
		g.run = func(b *sub.Batch) error {
			rejects = append(rejects, b.Rejects())
			return nil
		}
		g.host.await("every row", func() bool { return g.count >= count-rejected })
		checkDecoded(t, g.batches, rejects)
		letters := s.Records(dead)
		require.Len(t, letters, rejected)
		for _, letter := range letters {
			var n int
			_, err := fmt.Sscanf(string(letter.Key), "key%d", &n)
			require.NoError(t, err)
			require.Equal(t, records[n].Value, letter.Value)
			require.Equal(t, records[n].Headers[0], letter.Headers[0])
		}
	})
	t.Run("in a read", func(t *testing.T) {
		whole, err := s.host().ReadAll(read.Request{Topic: s.topic, Options: parse(t, `{`+decoding+`,"store_rejects":true}`)})
		require.NoError(t, err)
		checkDecoded(t, whole.Pieces, whole.Rejects)
	})
}
