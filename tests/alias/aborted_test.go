package alias

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestReadOutlastsItsTimeoutWhilePassingAbortedTransactions(t *testing.T) {
	const transactions, timeout = 30, 1500 * time.Millisecond
	s := newScene(t, 1)
	s.fill(0, 0, 1)
	for range transactions {
		s.Transact(false, &kgo.Record{Topic: s.topic, Value: make([]byte, 2000)})
	}
	s.fill(0, 1, 2)
	s.Slow(kmsg.Fetch, 2*timeout/transactions)
	h := s.host(cfg{"message.max.bytes": "1000", "fetch.max.bytes": "1000", "max.partition.fetch.bytes": "1"})
	h.SetTimeout(timeout)

	began := time.Now()
	assert.Equal(t, span(0, 2), longs(h.read(s.topic, ""), "n"))
	assert.Greater(t, time.Since(began), timeout)
}

func TestAbortedRecordsStayOutOfAFetchThatIsFull(t *testing.T) {
	s := newScene(t, 1)
	s.Transact(false, &kgo.Record{Topic: s.topic, Value: []byte(`{"n":-1}`)})
	for n := range int64(40) {
		s.fill(0, n, n+1)
	}
	h := s.host(cfg{"message.max.bytes": "1000", "fetch.max.bytes": "1000"})
	require.Equal(t, span(0, 40), longs(h.read(s.topic, ""), "n"))
}
