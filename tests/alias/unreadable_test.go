package alias

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
)

func TestUnreadableBatchHoldsItsTopicAndSkipPassesOnlyThatBatch(t *testing.T) {
	const before, bad = 3, 5
	for name, tc := range map[string]struct {
		codec kgo.CompressionCodecType
		after int64
	}{
		"bad gzip":           {kgo.CodecGzip, 20},
		"bad snappy":         {kgo.CodecSnappy, 1},
		"bad lz4":            {kgo.CodecLz4, 2},
		"bad zstd, the last": {kgo.CodecZstd, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.fill(0, 0, before)
			s.ProduceUnreadable(s.topic, 0, bad, tc.codec)
			s.fill(0, before, before+tc.after)
			h := s.host()
			_, err := h.tryRead(s.topic, "")
			require.ErrorContains(t, err, "partition 0 offset 3")

			g := h.subscribe(s.topic, "")
			assert.EqualValues(t, before, h.awaitNotice(kafka.CodeDecode).Offset)
			assert.Equal(t, before, g.count)
			s.awaitCommitted(map[int32]int64{0: before})

			require.NoError(t, h.Skip(s.topic))
			assert.Contains(t, h.awaitNotice(kafka.CodeGap).Text, "offsets 3 to 7")
			assert.Equal(t, span(0, before+tc.after), longs(g.await(int(before+tc.after)), "n"))
			s.awaitCommitted(map[int32]int64{0: before + bad + tc.after})
			assert.Len(t, h.Notices, 2)
		})
	}
}
