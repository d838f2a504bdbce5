package c_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestPubKeepsNullAndEmptyApartAndTakesOptions(t *testing.T) {
	s := newScene(t)
	s.play("publish", "nulls_and_empties")
	var got [][2][]byte
	for _, record := range s.Records(s.topic) {
		got = append(got, [2][]byte{record.Key, record.Value})
		require.EqualValues(t, 1, record.Partition)
		require.Equal(t, []kgo.RecordHeader{{Key: "from", Value: []byte("c")}}, record.Headers)
		require.Equal(t, time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), record.Timestamp.UTC())
	}
	require.Equal(t, [][2][]byte{{[]byte("k"), []byte("a\x00b")}, {{}, nil}, {nil, {}}}, got)
}

func TestAppendPublishesEachRowAsJSON(t *testing.T) {
	s := newScene(t, threeRows...)
	s.play("publish", "append_what_was_read")
	records := s.Records(s.other)
	require.Len(t, records, 3)
	require.Equal(t, "3", string(records[2].Key))
	require.Regexp(t, `^{"topic":".*"offset":2,.*"n":3}$`, string(records[2].Value))
}

func TestUndeliveredHandsBackFailedMessagesOnce(t *testing.T) {
	sceneWithNoBroker(t).play("publish", "undelivered")
}

func TestDecodeNeedsNoAlias(t *testing.T) {
	sceneWithNoBroker(t).play("publish", "decode_in_hand")
}

func TestReadChunksAndSchemaCommitNothing(t *testing.T) {
	s := newScene(t, threeRows...)
	s.play("publish", "read_chunks_and_schema")
	s.wantCommitted(0)
}

func TestRejectsOfAReadReachRejectcbOrElseErrcb(t *testing.T) {
	newScene(t, oneBadRow...).play("publish", "rejects_of_a_read")
}

func TestAliasesSubscriptionsAndPartitionsAreListed(t *testing.T) {
	newScene(t, threeRows...).play("publish", "listings")
}
