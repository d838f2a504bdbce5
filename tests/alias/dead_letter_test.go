package alias

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

// noise is a message that does not decode, and does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return "x" + string(data[1:])
}

// sendBad publishes values, each with a header, and then a good message.
func (s *scene) sendBad(values ...string) {
	h := s.host(cfg{"message.max.bytes": "10000000"})
	for _, value := range slices.Concat(values, numbered(0, 1)) {
		batch, err := pub.Bytes(s.topic, nil, table.String(value), option.From(parse(s.t, `{"headers":{"own":"1"}}`)))
		require.NoError(s.t, err)
		require.NoError(s.t, h.Publish(s.t.Context(), batch, pub.Delivered))
	}
}

func deadLetterTo(topic string) string {
	return fmt.Sprintf(`{"decode":"json","dead_letter":%q}`, topic)
}

func TestALargeMessageIsDeadLettered(t *testing.T) {
	const allHeaders = 6
	for name, tc := range map[string]struct {
		values         []string
		limit, headers int
	}{
		"over our own limit":        {[]string{"small", noise(2 << 20)}, 3 << 20, allHeaders},
		"fits when compressed":      {[]string{strings.Repeat("x", 2<<20)}, 1 << 20, allHeaders},
		"fit only one at a time":    {[]string{noise(6000), noise(6001), noise(6002)}, 8000, allHeaders},
		"fits only without headers": {[]string{noise(7900)}, 8000, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1, "max.message.bytes=10000000")
			dead := s.Topic(1, fmt.Sprint("max.message.bytes=", tc.limit))
			s.sendBad(tc.values...)
			h := s.host()
			h.subscribe(s.topic, deadLetterTo(dead)).await(1)
			assert.True(t, slices.Equal(tc.values, s.Values(dead)), "each arrives once, and whole")
			for _, record := range s.Records(dead) {
				require.Len(t, record.Headers, tc.headers)
				assert.Equal(t, "own", record.Headers[0].Key)
			}
			assert.Zero(t, h.Undelivered().Len())
			assert.NoError(t, h.Close())
		})
	}
}

func TestARefusedDeadLetterHoldsItsBatchAndNamesALimitThatWorks(t *testing.T) {
	s := newScene(t, 1, "max.message.bytes=10000000")
	dead := s.Topic(1, "max.message.bytes=1000000")
	s.sendBad(noise(2 << 20))
	h := s.host()
	h.subscribe(s.topic, deadLetterTo(dead))
	advice := regexp.MustCompile(`max.message.bytes of topic ` + dead + ` to (\d+)`)
	var match []string
	h.await("advice", func() bool {
		for _, notice := range h.Notices {
			match = advice.FindStringSubmatch(notice.Text)
		}
		return match != nil
	})
	assert.Zero(t, s.committed()[0])

	roomy := s.Topic(1, "max.message.bytes="+match[1])
	h.subscribe(s.topic, deadLetterTo(roomy)).await(1)
	assert.Len(t, s.Records(roomy)[0].Headers, 6)
}
