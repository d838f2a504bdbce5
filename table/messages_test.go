package table

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCopiedMessagesKeepNullAndEmptyApart(t *testing.T) {
	fields := [][]byte{[]byte("left behind"), nil, {}, []byte("x")}
	var source, copied Messages
	for _, field := range fields {
		source.Append(Message{}, field, field, Headers(nil).Append("h", field))
	}
	copied.AppendFrom(&source, 1)
	copied.AppendAll(source.Slice(2, 4))
	for i, want := range fields[1:] {
		got := [][]byte{copied.Key(i), copied.Value(i)}
		for _, value := range copied.Headers(i).All() {
			got = append(got, value)
		}
		assert.Equal(t, [][]byte{want, want, want}, got)
	}
}

func TestMessageTimesBecomeTimestampsOrNull(t *testing.T) {
	for millis, want := range map[int64]int64{
		0: -EpochNanos, epochMillis + 1: 1_000_000, NoTime: Timestamp.Null(), math.MaxInt64: Timestamp.Null(),
	} {
		assert.Equal(t, want, (&Message{Time: millis}).Timestamp(), millis)
	}
	assert.EqualValues(t, epochMillis-1, UnixMillis(-1), "rounds down before 2000 too")
}
