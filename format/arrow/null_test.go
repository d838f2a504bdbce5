package arrow

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

func TestDecodedValuesCrossBothWaysWithPlainTypes(t *testing.T) {
	for _, c := range []struct{ letter, value, format string }{
		{"b", `false`, "b"}, {"x", `0`, "C"}, {"s", `""`, "u"}, {"C", `""`, "u"}, {"c", `" "`, "u"}, {"J", `[]`, "+l"},
		{"g", `"00000000-0000-0000-0000-000000000000"`, "w:16"},
		{"*", `[[1,2],[]]`, "+l"}, {"*", `["a",null]`, "+l"}, {"*", `[{"a":1,"b":null}]`, "+l"},
	} {
		t.Run(c.letter+c.value, func(t *testing.T) {
			d, err := decode.New(decode.Options{Template: table.New(c.letter, "v")})
			require.NoError(t, err)
			sent := []string{c.value, "null", c.value}
			var ms table.Messages
			for _, value := range sent {
				ms.Append(table.Message{}, nil, []byte(`{"v":`+value+`}`), nil)
			}
			p := newPair(t)
			require.NoError(t, p.fill(d.Decode(&ms).Parts[0].Rows))
			column := p.firstColumn(t)
			require.Equal(t, c.format, column.format)
			for inner := column; len(inner.children) > 0; {
				inner = inner.children[len(inner.children)-1]
				require.NotContains(t, inner.format, "+u")
			}
			back, err := p.read()
			require.NoError(t, err)
			for i, want := range sent {
				require.Equal(t, want == "null", column.isNull(i))
				got, err := json.AppendCell(nil, back.Columns[0], i)
				require.NoError(t, err)
				require.Equal(t, want, string(got))
			}
		})
	}
}
