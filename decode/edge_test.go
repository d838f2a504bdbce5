package decode_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/option"
)

func recordsOf(values ...string) (payloads []string) {
	for _, v := range values {
		payloads = append(payloads, `{"v":`+v+`}`)
	}
	return payloads
}

func TestEveryTemporalTypeTakesInfinityAndZeroDates(t *testing.T) {
	for _, letter := range strings.Split("pmdznuvt", "") {
		got := landed(t, decoder(t, dict{"types", dict{"v", letter}}), recordsOf(`"infinity"`, `"-infinity"`, `"0000-00-00 00:00:00"`)...)
		require.Equal(t, "v:"+letter+`["Infinity" "-Infinity" null]`, got)
	}
}

func TestOtherSystemsSpellingsLand(t *testing.T) {
	for name, tc := range map[string]struct {
		options      dict
		values, want string
	}{
		"sniffed none and never": {nil, `"0001-01-01T00:00:00Z"|"9999-12-31T23:59:59Z"|"0000-00-00"|"-infinity"`, `p[null "Infinity" null "-Infinity"]`},
		"in the sender's zone":   {nil, `"0001-01-01T00:00:00+01:00"|"9999-12-31T23:59:59-05:00"`, `p[null "Infinity"]`},
		"a date holds them":      {nil, `"0001-01-01"|"9999-12-31"|"2024-03-01Z"`, `d["0001-01-01" "9999-12-31" "2024-03-01"]`},
		"a word alone is text":   {nil, `"infinity"`, `C["infinity"]`},
		"FIX":                    {nil, `"20240301-09:30:00"|"20240301-09:30:00.123"`, `p["2024-03-01T09:30:00.000000000" "2024-03-01T09:30:00.123000000"]`},
		"the largest long":       {dict{"types", dict{"v", "p"}}, `9223372036854775807|-9223372036854775808`, `p["Infinity" "-Infinity"]`},
		"infinite days":          {dict{"epoch", dict{"v", "d"}}, `2146033979|-2147472692`, `d["Infinity" "-Infinity"]`},
		"a time with a zone":     {dict{"types", dict{"v", "t"}}, `"01:30:00+02"|"10:15:30.123Z"`, `t["23:30:00.000" "10:15:30.123"]`},
		"string mode":            {dict{"types", dict{"v", "f"}}, `"NAN"|"POSITIVE_INFINITY"|"NEGATIVE_INFINITY"`, `f[null "Infinity" "-Infinity"]`},
		"many digits":            {nil, "1200" + strings.Repeat("0", 2046) + "e-2046", `f[1200.0]`},
		"scale by name":          {dict{"scale", dict{"v", 2}}, `"BM4="`, `f[12.3]`},
		"scale text":             {dict{"scale", "text", "types", dict{"v", "f"}}, `"1234"|"1.5"`, `f[1234.0 1.5]`},
		"scale for all":          {dict{"scale", 2, "types", dict{"v", "f"}}, `"BM4="|1.5`, `f[12.3 1.5]`},
		"nulls beside numbers":   {dict{"nulls", list{"NA", `\N`}}, `1.5|"NA"|"\\N"|2.5`, `f[1.5 null null 2.5]`},
		"nulls among symbols":    {dict{"nulls", "NA", "types", dict{"v", "s"}}, `"a"|"NA"|"NA"`, `s["a" null null]`},
		"a number that is null":  {dict{"nulls", dict{"v", -999}}, `1.5|-999|-999.0`, `f[1.5 null null]`},
		"nulls in an array":      {dict{"nulls", "NA"}, `[1,"NA"]`, `J[[1,null]]`},
		"another column's nulls": {dict{"nulls", dict{"w", "NA"}}, `"NA"`, `C["NA"]`},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, "v:"+tc.want, landed(t, decoder(t, tc.options), recordsOf(strings.Split(tc.values, "|")...)...))
		})
	}
}

func TestNullsApplyToCSVAndAvro(t *testing.T) {
	require.Equal(t, `v:f[1.5 null]`, landed(t, decoder(t, dict{"decode", "csv", "names", "v", "nulls", `\N`}), "1.5\n\\N"))
	d := decoder(t, dict{"decode", "avro", "nulls", -1, "schema", `{"type":"record","name":"R","fields":[{"name":"v","type":"long"}]}`})
	require.Equal(t, `v:j[null 2 null]`, landed(t, d, string(avroFields(-1)), string(avroFields(2)), string(avroFields(-1))))
}

func TestTheTypeThatAnErrorAdvisesWorks(t *testing.T) {
	advice, followed := regexp.MustCompile("`types` can choose (\\w+)"), 0
	for _, v := range []string{`300`, `-1`, `32767`, `2147483647`, `9223372036854775807`, `1e30`, `1e39`, `1e999`, `7.5`, `"a\u0000"`,
		`"2024-01-02"`, `"2024-01-02T10:00"`, `"2500-01-02"`, `"2500-01-02T10:00"`, `"2024-01-02T10:00:00.0000000001"`,
		`"10:57:42"`, `"10:57:42.123456"`, `"999999999:00"`, `1700000000.0000000001`} {
		for _, payload := range recordsOf(v, "[1,"+v+"]", "["+v+"]") {
			for _, letter := range strings.Split("xhijefspmdznuvtHIJEFSPMDUT", "") {
				for _, reject := range decoder(t, dict{"types", dict{"v", letter}}).Decode(messages(payload)).Rejects {
					if found := advice.FindStringSubmatch(reject.Err.Error()); found != nil {
						landed(t, decoder(t, dict{"types", dict{"v", found[1]}}), payload)
						followed++
					}
				}
			}
		}
	}
	require.Greater(t, followed, 100)
}

func TestTheOptionThatAnErrorAdvisesWorks(t *testing.T) {
	typed := func(letter string, more ...any) dict { return append(dict{"types", dict{"v", letter}}, more...) }
	template, csv := dict{"template", dict{"v", "j", "w", "j"}}, dict{"decode", "csv", "names", list{"v", "w"}}
	for _, tc := range []struct {
		payload, advice string
		before, after   dict
	}{
		{`{"v":1500}`, "`epoch`", typed("n"), typed("n", "epoch", "ms")},
		{`{"v":"2024-01-02T10:00"}`, "daytime", typed("t"), typed("t", "epoch", "daytime")},
		{`{"v":"03/10/2024"}`, "`dateformat`", typed("d"), typed("d", "dateformat", "%d/%m/%Y")},
		{`{"v":"03/10/2024 10h"}`, "`timestampformat`", typed("p"), typed("p", "timestampformat", "%d/%m/%Y %Hh")},
		{`{"d":{"v":1}}`, "`path`", template, append(dict{"path", "d"}, template...)},
		{`{"d":1}`, "`ignore`", template, append(dict{"ignore", dict{"d", nil}}, template...)},
		{`{"V":1,"w":2}`, "`columns`", template, append(dict{"columns", dict{"v", "V"}}, template...)},
		{`{"V":1,"w":2}`, "can drop", template, append(dict{"types", dict{"V", " "}}, template...)},
		{`[[1]]`, "`columns`", nil, dict{"columns", dict{"v", 0}}},
		{`"pong"`, "`ignore`", nil, dict{"ignore", "pong"}},
		{`{"e":1}`, "`ignore`", dict{"path", "d"}, dict{"path", "d", "ignore", dict{"e", nil}}},
		{tombstone, "`tombstones`", dict{"tombstones", "reject"}, dict{"tombstones", "skip"}},
		{"1;2", "`delimiter`", csv, append(dict{"delimiter", ";"}, csv...)},
		{`{"v":1}`, "`json`", dict{"decode", "connect"}, dict{"decode", "json"}},
		{envelope(`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal"`, `"BM4="`), "`scale`", dict{"decode", "connect"}, dict{"decode", "connect", "scale", 2}},
	} {
		require.Contains(t, rejection(t, decoder(t, tc.before), tc.payload), tc.advice)
		require.Empty(t, decoder(t, tc.after).Decode(messages(tc.payload)).Rejects, tc.payload)
	}
}

func TestTheYearOneIsNoMissingBound(t *testing.T) {
	_, ok := option.Timestamp(value("0001-01-01"))
	require.False(t, ok)
}
