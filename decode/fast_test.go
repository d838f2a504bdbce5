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

func TestBooksLandAsTheyDoFromTheTape(t *testing.T) {
	g := newGenerator()
	lists := dict{"px", list{"bids", nil, 0}, "qty", list{"bids", nil, 1}, "orders", list{"bids", nil, 2}}
	floats := dict{"px", "F", "qty", "F", "orders", "F"}
	for name, given := range map[string]dict{
		"sniffed":       nil,
		"mixed":         {"types", dict{"bids", "*"}},
		"lists":         {"columns", lists, "types", floats},
		"sniffed lists": {"columns", lists},
		"nulls":         {"columns", lists, "types", floats, "nulls", 0},
	} {
		t.Run(name, func(t *testing.T) {
			direct, taped := decoder(t, given), decoder(t, given).ByTapeAlone()
			for _, quote := range []string{"", "", `"`, ""} {
				number := func(int) string {
					if g.IntN(30) == 0 {
						return g.pick(g.value(1), quote+g.number()+quote, "-0", "0", "01.5", "1.", "123456789.5", "9007199254740993")
					}
					return quote + g.pick("", "-") + fmt.Sprint(g.IntN(50000)) + g.pick("", ".5", ".25", ".00000001") + quote
				}
				array := func(most int, item func(int) string) string {
					return "[" + strings.Join(repeat(min(g.IntN(5*most), most), item), g.pick(",", ",", " , ")) + "]"
				}
				ms := messages(repeat(1000, func(int) string {
					text := `{"bids":` + array(3, func(int) string { return array(3, number) }) + `,"n":1}`
					return g.pick(text, text, text, g.withByteChanged(text), `{"n":2}`)
				})...)
				got := direct.Decode(ms)
				require.Greater(t, len(got.Parts[0].Source), 500)
				requireSameResult(t, taped.Decode(ms), got, nil)
			}
		})
	}
}

func TestQuotedNumbersAndEpochsLandAsTheyDoFromTheTape(t *testing.T) {
	g := newGenerator()
	types := dict{"types", dict{"px", "f", "id", "j", "t", "p"}}
	for _, given := range []dict{nil, {"epoch", "ms"}, {"epoch", "ns"}, {"epoch", "d"}, {"nulls", "1.5"}, {"scale", 2}, {"timestampformat", "%Y%m%d%H"}} {
		given = append(given, types...)
		direct, taped := decoder(t, given), decoder(t, given).ByTapeAlone()
		for _, unit := range []uint64{1, 1e3, 1e6, 1e9} {
			for _, quote := range []string{"", `"`} {
				usually := func(value any) string {
					if g.IntN(60) > 0 {
						return quote + fmt.Sprint(value) + quote
					}
					edge := fmt.Sprint([]uint64{1e18, 9e18, 1e19}[g.IntN(3)]/unit - g.Uint64N(2))
					return quote + g.pick(edge, "-"+edge, g.number(), "", "-0", "1.5", "+1", "007", "NaN", "null", "2024010210") + quote
				}
				ms := messages(repeat(400, func(int) string {
					text := `{"px":` + usually(float64(g.IntN(1e6))/100) + `,"id":` + usually(g.Int64()>>g.IntN(64)) + `,"t":` + usually((1e18+g.Uint64N(8e18))/unit) + "}"
					if g.IntN(50) == 0 {
						return g.withByteChanged(text)
					}
					return text
				})...)
				requireSameResult(t, taped.Decode(ms), direct.Decode(ms), nil)
			}
		}
	}
}
