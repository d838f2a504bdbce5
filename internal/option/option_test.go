package option

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestAFaultNamesItsOption(t *testing.T) {
	for text, want := range map[string]string{
		`[1]`:              "options must be a dictionary",
		`{"flag":1}`:       "option flag: want a boolean",
		`{"count":0}`:      "option count: want 1 or more",
		`{"count":1.5}`:    "option count: want a whole number",
		`{"mode":""}`:      "option mode: is empty",
		`{"mode":"c"}`:     "option mode: want one of a, b",
		`{"since":"soon"}`: "option since: want a timestamp",
		`{"other":1}`:      "option other: not an option here; the options are count, flag, mode, since",
	} {
		value, err := FromJSON([]byte(text))
		require.NoError(t, err)
		set := From(value)
		set.Bool("flag", false)
		set.Int("count", 1, 1)
		set.Choice("mode", "a", "a", "b")
		set.Timestamp("since")
		assert.ErrorContains(t, set.Err(), want)
	}
}

func TestOwnOptionsWinOverInheritedOnesAndDefaults(t *testing.T) {
	set := From(table.NewDict([]string{"a"}, table.Sym("own")))
	set.Inherit(From(&table.Dict{Keys: table.Symbols("a", "b", "c"), Values: table.Symbols("base", "base", "base")}), "a", "b")
	assert.Equal(t, []string{"own", "base", "default"}, []string{set.Text("a", "default"), set.Text("b", "default"), set.Text("c", "default")})
	assert.NoError(t, set.Err())
}

func TestTimestampsComeInAnyHostsForm(t *testing.T) {
	const day = 86_400_000_000_000
	stamps, ok := Timestamps(table.Of(table.IntAtom(table.Timestamp, day), table.IntAtom(table.Date, 1), table.String("2000-01-02T01:00:00+01:00"), nil))
	assert.True(t, ok)
	assert.Equal(t, []int64{day, day, day, table.Timestamp.Null()}, stamps)
}
