package alias

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAPartitionAddedAfterAStartTimeIsReadWhole(t *testing.T) {
	s := newScene(t, 1)
	s.fill(0, 0, 1)
	start := time.Now().Add(-time.Minute)
	h := s.host(quickGroup, cfg{"topic.metadata.refresh.interval.ms": "100"})
	g := h.subscribe(s.topic, fmt.Sprintf(`{"start":%q}`, start.UTC().Format(time.RFC3339)))
	g.await(1)

	s.AddPartitions(s.topic, 2)
	s.ProduceRecords(&kgo.Record{Topic: s.topic, Partition: 1, Value: []byte(`{"n":1}`), Timestamp: start.Add(-time.Hour)})
	assert.Equal(t, span(0, 2), longs(g.await(2), "n"))
}
