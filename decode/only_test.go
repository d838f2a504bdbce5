package decode_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestOnlyGivesTheColumnsOfAFullDecode(t *testing.T) {
	g := newGenerator()
	for i := range 1000 {
		o := options(t, variedOptions[i%len(variedOptions)])
		full := decoderOf(t, o)
		o.Only = []string{g.pick("a", "b", "x", "A")}
		some := decoderOf(t, o)
		for range 3 {
			payloads := repeat(6, func(int) string {
				return g.damaged(g.pick(g.object(2), g.object(0), "["+g.object(0)+","+g.object(1)+"]",
					`{"a":1,"b":`+g.pick("1e999", "[1e999,{}]", `{"\u0000":1}`, `"x"`, "2")+"}"))
			})
			want, kept := full.Decode(messages(payloads...)), &table.Table{}
			if rows := want.Parts[0].Rows; slices.Contains(rows.Names, o.Only[0]) {
				kept.Add(o.Only[0], rows.Column(o.Only[0]))
			}
			want.Parts[0].Rows = kept
			requireSameResult(t, want, some.Decode(messages(payloads...)), payloads)
		}
	}
}

func TestOnlyBuildsNoOtherColumn(t *testing.T) {
	o := options(t, nil)
	o.Only = []string{"a"}
	d, ms := decoderOf(t, o), messages(repeat(1000, func(int) string { return `{"a":1,"b":{"c":[1,"x"]},"d":"text"}` })...)
	require.Less(t, testing.AllocsPerRun(2, func() { d.Decode(ms) }), 50.0)
}

func BenchmarkOnly(b *testing.B) {
	for _, name := range []string{"trade", "wide", "text"} {
		b.Run(name, func(b *testing.B) {
			w := workloads(1)[name]()
			o := options(b, w.options)
			o.Only = []string{"px", "field0"}
			d, ms := decoderOf(b, o), messages(w.payloads...)
			for b.Loop() {
				d.Decode(ms)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*ms.Len()), "ns/message")
		})
	}
}
