package option_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func TestAPublishTakesTheOptionsOfItsScope(t *testing.T) {
	var names []string
	for _, o := range option.All(option.ForPublish) {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	_, err := pub.Rows("t", table.New("j", "a"), option.From(table.NewDict([]string{"other"}, nil)), nil)
	assert.EqualError(t, err, "option other: not an option here; the options are "+strings.Join(names, ", "))
}

func TestTypedSettingsMeanWhatTheirJSONDoes(t *testing.T) {
	for text, setting := range map[string]option.Setting{
		`{"decode":"avro"}`:               option.Decode.Is("avro"),
		`{"ignore_errors":true}`:          option.IgnoreErrors.Is(true),
		`{"types":{"a":"j","b":"S"}}`:     option.Types.Is(map[string]byte{"b": 'S', "a": 'j'}),
		`{"template":{"a":"j"}}`:          option.Template.Is(table.New("j", "a")),
		`{"path":["a",0,null]}`:           option.Path.Is(option.Steps{"a", 0, nil}),
		`{"columns":{"b":["x"],"a":[1]}}`: option.Columns.Is([]option.ColumnPath{{Column: "b", Path: option.Steps{"x"}}, {Column: "a", Path: option.Steps{1}}}),
		`{"meta":["offset"]}`:             option.Meta.Is([]string{"offset"}),
		`{"ignore":["ping"]}`:             option.Ignore.Is([]string{"ping"}),
		`{"epoch":"ms"}`:                  option.Epoch.Is("ms"),
		`{"scale":{"px":2}}`:              option.Scale.ByColumn(map[string]int64{"px": 2}),
		`{"nulls":{"px":["NA"]}}`:         option.Nulls.ByColumn(map[string][]string{"px": {"NA"}}),
	} {
		value, err := option.FromJSON([]byte(text))
		require.NoError(t, err)
		typed := option.Of(setting)
		assert.Equal(t, decode.ParseOptions(option.From(value)), decode.ParseOptions(typed), text)
		assert.NoError(t, typed.Err(), text)
	}
}

func TestATimeKeepsItsNanosecondsOrIsRefused(t *testing.T) {
	stamp, given := option.Until.Read(option.Of(option.Until.Is(time.Date(2000, 1, 1, 1, 0, 0, 7, time.FixedZone("", 3600)))))
	assert.True(t, given)
	assert.EqualValues(t, 7, stamp)
	for _, outOfRange := range []time.Time{{}, time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)} {
		set := option.Of(option.Until.Is(outOfRange))
		option.Until.Read(set)
		assert.ErrorContains(t, set.Err(), "option until: want a timestamp")
	}
}

func TestACallbackIsAFunctionInQAndASwitchInGo(t *testing.T) {
	assert.True(t, option.CaughtUp.Read(option.Of(option.CaughtUp.Is(true))))
	assert.False(t, option.CaughtUp.Read(option.Of(option.CaughtUp.Is(false))))
	assert.True(t, option.CaughtUp.Read(option.Of(option.CaughtUp.IsValue(table.Function{}))))
	set := option.Of(option.CaughtUp.IsValue(table.BoolAtom(true)))
	option.CaughtUp.Read(set)
	assert.ErrorContains(t, set.Err(), "option caughtup: want a function")
}
