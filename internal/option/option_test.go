package option

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestAFaultNamesItsOption(t *testing.T) {
	for text, want := range map[string]string{
		`[1]`:                  "options must be a dictionary",
		`{"group":1}`:          "option group: want a boolean",
		`{"max_per_wake":0}`:   "option max_per_wake: want 1 or more",
		`{"max_per_wake":1.5}`: "option max_per_wake: want a whole number",
		`{"commit":""}`:        "option commit: is empty",
		`{"commit":"c"}`:       "option commit: want one of auto, manual",
		`{"until":"soon"}`:     "option until: want a timestamp",
		`{"other":1}`:          "option other: not an option here; the options are commit, group, max_per_wake, until",
	} {
		value, err := FromJSON([]byte(text))
		require.NoError(t, err)
		set := From(value)
		Group.Read(set, false)
		MaxPerWake.Read(set, 1)
		Commit.Read(set, "auto")
		Until.Read(set)
		assert.ErrorContains(t, set.Err(), want)
	}
}

func TestOwnOptionsWinOverInheritedOnesAndDefaults(t *testing.T) {
	set := Of(Schema.Is("own"))
	set.Inherit(Of(Schema.Is("base"), Message.Is("base"), Subject.Is("base")), Schema.Option, Message.Option)
	assert.Equal(t, []string{"own", "base", "default"}, []string{Schema.Read(set, "default"), Message.Read(set, "default"), Subject.Read(set, "default")})
	assert.NoError(t, set.Err())
}

func TestTimestampsComeInAnyHostsForm(t *testing.T) {
	const day = 86_400_000_000_000
	stamps, ok := Timestamps(table.Of(table.IntAtom(table.Timestamp, day), table.IntAtom(table.Date, 1), table.String("2000-01-02T01:00:00+01:00"), nil))
	assert.True(t, ok)
	assert.Equal(t, []int64{day, day, day, table.Timestamp.Null()}, stamps)
}
