package decode_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

func TestRawAndDecodedTargetsTreatTombstonesAlike(t *testing.T) {
	ms := &table.Messages{Topic: "t"}
	for i, value := range [][]byte{[]byte(`{"a":1}`), nil, []byte(`{"a":2}`)} {
		ms.Append(table.Message{Offset: int64(i)}, nil, value, nil)
	}
	for rule, source := range map[string][]int32{"row": {0, 1, 2}, "skip": {0, 2}, "reject": {0, 2}} {
		t.Run(rule, func(t *testing.T) {
			raw, decoded := decode.RawResult(ms, rule), decoder(t, dict{"tombstones", rule}).Decode(ms)
			require.Equal(t, source, raw.Parts[0].Source)
			require.Equal(t, source, decoded.Parts[0].Source)
			require.Equal(t, len(source), raw.Parts[0].Rows.Len())
			require.Equal(t, decoded.Rejects, raw.Rejects)
			require.Equal(t, rule == "reject", len(raw.Rejects) == 1)
		})
	}
}
