package option

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestJSONBecomesTheValueThatQWouldGive(t *testing.T) {
	for text, want := range map[string]table.Value{
		`null`:             nil,
		` true `:           table.BoolAtom(true),
		`9007199254740993`: table.IntAtom(table.Long, 9007199254740993),
		`-7`:               table.IntAtom(table.Long, -7),
		`1.0`:              table.FloatAtom(table.Float, 1),
		`"a\u00e9"`:        table.String("aé"),
		`[]`:               table.Of(),
		`[1,[null]]`:       table.Of(table.IntAtom(table.Long, 1), table.Of(nil)),
	} {
		t.Run(text, func(t *testing.T) {
			got, err := FromJSON([]byte(text))
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestJSONObjectKeepsItsKeysInOrder(t *testing.T) {
	value, err := FromJSON([]byte(`{"z":"f", "a\u0000":"j", "m":null}`))
	require.NoError(t, err)
	names, values, ok := Entries(value)
	require.True(t, ok)
	require.Equal(t, []string{"z", "a\x00", "m"}, names)
	require.Equal(t, []table.Value{table.String("f"), table.String("j"), nil}, values)
}

func TestJSONThatIsNotOneExactValueIsRefused(t *testing.T) {
	for _, text := range []string{
		``, `{`, `{"a":1,"a":2}`, "1\n2", `1 2`, `[9223372036854775808]`, `-9223372036854775808`, `1e999`,
	} {
		_, err := FromJSON([]byte(text))
		require.Error(t, err, text)
	}
}
