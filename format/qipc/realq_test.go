package qipc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/tabletest"
	"github.com/qkafka/qkafka/table"
)

// runQ has a real q evaluate each expression, which must give bytes.
func runQ(t *testing.T, expressions []string) (results [][]byte) {
	q, err := exec.LookPath(cmp.Or(os.Getenv("Q"), "q"))
	if err != nil {
		t.Skipf("SKIPPED, NOT CHECKED AGAINST A REAL q: set Q or put q on PATH (%v)", err)
	}
	dir := t.TempDir()
	var script strings.Builder
	for i, expression := range expressions {
		fmt.Fprintf(&script, "`:out%d 1: %s;\n", i, expression)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test.q"), []byte(script.String()+"exit 0\n"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, q, "test.q", "-q")
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for i, expression := range expressions {
		result, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("out", i)))
		require.NoError(t, err, "%s: %s", expression, output)
		results = append(results, result)
	}
	return results
}

func TestQSendsBackTheBytesWeSendIt(t *testing.T) {
	samples := tabletest.Samples()
	names := slices.Sorted(maps.Keys(samples))
	var expressions []string
	for _, name := range names {
		expressions = append(expressions, fmt.Sprintf("-8!-9!0x%x", encode(samples[name])))
	}
	for i, got := range runQ(t, expressions) {
		assert.Equal(t, encode(samples[names[i]]), got, names[i])
	}
}

func TestLiteralsMeanTheSameToQAndToUs(t *testing.T) {
	longs, names := tabletest.Ints(table.Long, 1, 2), table.Symbols("a", "b")
	literals := map[string]table.Value{
		"10b":                    tabletest.Edges(table.Bool),
		"0x0100ff":               tabletest.Edges(table.Byte),
		"1 -1 0N 0W -0Wh":        tabletest.Edges(table.Short),
		"1 -1 0N 0W -0Wi":        tabletest.Edges(table.Int),
		"1 -1 0N 0W -0W":         tabletest.Edges(table.Long),
		"1.5 -0.0 0N 0W -0We":    tabletest.Edges(table.Real),
		"1.5 -0.0 0n 0w -0w":     tabletest.Edges(table.Float),
		"0Ng":                    table.GUID.NullAtom(),
		`"a"`:                    table.Atom{Type: table.Char, Data: "a"},
		`enlist"a"`:              table.String("a"),
		"`a`b":                   names,
		"2000.01.02D00:00:00":    table.IntAtom(table.Timestamp, 86400e9),
		"2001.02m":               table.IntAtom(table.Month, 13),
		"1970.01.01":             table.IntAtom(table.Date, -table.EpochDays),
		"2000.01.02T12:00:00":    table.FloatAtom(table.Datetime, 1.5),
		"0D00:00:01":             table.IntAtom(table.Timespan, 1e9),
		"01:01":                  table.IntAtom(table.Minute, 61),
		"00:01:01":               table.IntAtom(table.Second, 61),
		"00:00:01.001":           table.IntAtom(table.Time, 1001),
		"(0Np;0Wp;-0Wp)":         tabletest.Edges(table.Timestamp).Slice(2, 5),
		`("ab";::;"")`:           tabletest.List(table.Char, table.String("ab"), nil, table.String("")),
		"(1 2;(`a;::))":          table.Of(longs, table.Of(table.Sym("a"), nil)),
		"`a`b!1 2":               &table.Dict{Keys: names, Values: longs},
		"([]c:`a`b)":             tabletest.Column(names),
		"([]c:`a`b)!([]c:1 2)":   &table.Dict{Keys: tabletest.Column(names), Values: tabletest.Column(longs)},
		`"G"$"` + guidText + `"`: tabletest.Edges(table.GUID).At(0),
	}
	texts := slices.Sorted(maps.Keys(literals))
	var expressions []string
	for _, text := range texts {
		expressions = append(expressions, "-8!"+text, fmt.Sprintf("enlist`byte$(%s)~-9!0x%x", text, encode(literals[text])))
	}
	results := runQ(t, expressions)
	for i, text := range texts {
		got, err := Decode(results[2*i])
		require.NoError(t, err, text)
		assert.Equal(t, literals[text], got, text)
		assert.Equal(t, []byte{1}, results[2*i+1], "q does not match our %s", text)
	}
}

const guidText = "30313233-3435-3637-3839-616263646566"

func TestQsCodeDecodesAsFunction(t *testing.T) {
	code := []string{"{x+y}", "neg", "+", "+[1]", "{x+y}[;1]", "{x}'", "+/", `+\`, "-':", ",/:", `,\:`}
	var expressions []string
	for _, text := range code {
		expressions = append(expressions, "-8!(("+text+");`after)")
	}
	for i, sent := range runQ(t, expressions) {
		got, err := Decode(sent)
		require.NoError(t, err, code[i])
		assert.Equal(t, table.Of(table.Function{}, table.Sym("after")), got, code[i])
	}
}

func TestAFunctionThatWeSendSignalsInQ(t *testing.T) {
	got := runQ(t, []string{fmt.Sprintf("`byte$@[-9!0x%x;1;{x}]", encode(table.Function{}))})
	assert.Equal(t, "function not kept", string(got[0]))
}

func TestQsCompressedMessagesDecodeLikeThePlainOnes(t *testing.T) {
	var expressions []string
	for _, text := range []string{"til 10000", "100000#0x00", "([]a:5000?`ab`c`;b:5000?10f*til 3;c:string 5000?100)"} {
		expressions = append(expressions, "-18!v:"+text, "-8!v")
	}
	for pair := range slices.Chunk(runQ(t, expressions), 2) {
		require.EqualValues(t, 1, pair[0][atCompressed])
		got, err := Decode(pair[0])
		require.NoError(t, err)
		assert.True(t, slices.Equal(pair[1], encode(got)))
	}
}
