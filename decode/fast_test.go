package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParentsAndPositionsLandAsTheyDoFromTheTape(t *testing.T) {
	g := newGenerator()
	odd := 0 // one part in this many is unusual
	usually := func(text string, others ...string) string {
		if g.IntN(odd) > 0 {
			return text
		}
		return g.pick(append(others, g.value(1))...)
	}
	number := func() string {
		return usually(fmt.Sprintf("%d.%d", g.IntN(500), g.IntN(100)), "null", `"1.5"`, `"-0.250"`, `"1."`, `"007"`, `"`+g.number()+`"`)
	}
	sym := func() string { return usually(g.pick(`"A"`, `"a longer symbol"`), "null", `"\u0041"`) }
	array := func() string {
		return usually("["+number()+","+sym()+","+usually("7")+usually(",true", "", ",1,2")+"]", "[]", "[[1]]", "[ 1 ]")
	}
	object := func() string { return usually(`{"px":`+number()+`,"s":`+sym()+"}", "{}", `{"sym":1}`) }
	several := func(record func() string) func() string {
		return func() string {
			return usually("["+record()+"]", "[]", record(), "[ "+strings.Join(repeat(3, func(int) string { return record() }), ", ")+" ]")
		}
	}
	wrapped := func(records func() string) func() string {
		return func() string {
			arg := usually(`{"ch":"t","sym":`+sym()+"}", "null", "{}", `"{\"sym\":\"B\"}"`)
			return `{"arg":` + arg + `,"in":{` + usually(`"n":1,`, "") + `"data":` + records() + usually(`,"ts":`+number(), "", `,"n":2`) + "}}"
		}
	}
	positions, parents := dict{"px", 0, "s", 1, "b", 3}, dict{"sym", list{"arg", "sym"}, "ts", list{"in", "ts"}}
	inside := func(more ...any) dict { return append(dict{"path", list{"in", "data"}}, more...) }
	for name, tc := range map[string]struct {
		given   dict
		message func() string
	}{
		"an array":           {dict{"columns", positions}, array},
		"arrays":             {dict{"columns", positions}, several(array)},
		"a late position":    {dict{"columns", dict{"px", 2}}, several(array)},
		"a position twice":   {dict{"columns", dict{"px", 0, "again", 0, "last", -1}}, array},
		"objects":            {nil, several(object)},
		"parents of objects": {inside("parent", parents), wrapped(several(object))},
		"parents of arrays":  {inside("parent", parents, "columns", positions), wrapped(several(array))},
		"a parent twice":     {inside("parent", dict{"sym", list{"arg", "sym"}, "arg", "arg", "ch", list{"arg", "ch"}}), wrapped(object)},
		"a parent in a row":  {inside("parent", dict{"first", list{"in", "data", 0, "px"}}), wrapped(several(object))},
		"ignored parents":    {inside("parent", parents, "ignore", dict{"arg", "null"}), wrapped(object)},
	} {
		for _, types := range []dict{{}, {"types", dict{"px", "f", "s", "s", "sym", "s", "ts", "f"}}} {
			t.Run(name, func(t *testing.T) {
				given := append(types, tc.given...)
				direct, taped := decoder(t, given), decoder(t, given).ByTapeAlone()
				for _, odd = range []int{1 << 30, 200, 200, 20, 5} {
					ms := messages(repeat(600, func(int) string {
						text := tc.message()
						return usually(text, g.withByteChanged(text), text+"\n"+tc.message())
					})...)
					got := direct.Decode(ms)
					require.NotEmpty(t, got.Parts[0].Source)
					requireSameResult(t, taped.Decode(ms), got, nil)
					got.Release()
				}
			})
		}
	}
}
