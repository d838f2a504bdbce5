package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/qkafka/qkafka/table"
)

func TestDeclaredTypesLandExactlyOrReject(t *testing.T) {
	const id = `"0a1b2c3d-0000-4000-8000-00000000abcd"`
	const moment, second = `"2024-01-02T10:57:42.123456789"`, `"2023-11-14T22:13:20.000000000"`
	const utc = `"2024-01-02T10:00:00.000000000"`
	for name, tc := range map[string]struct {
		letters string
		options dict
		takes   map[string]string
		rejects map[string]string // to what the error must say
	}{
		"whole numbers": {letters: "hij",
			takes: map[string]string{`7`: `7`, `-7`: `-7`, `7.0`: `7`, `7e2`: `700`, `700e-2`: `7`, `"7"`: `7`, `"007"`: `7`, `-0`: `0`,
				`7.00000000000000000000000`: `7`, `""`: `null`, `null`: `null`, `"Infinity"`: `"Infinity"`, `-Infinity`: `"-Infinity"`},
			rejects: map[string]string{`7.5`: "whole", `true`: "got true", `1e30`: "range", `1e-30`: "whole", `NaN`: "NaN", `[1]`: "[1]",
				`7.00000000000000000000001`: "whole", `18446744073709551623`: "range", `"7 "`: `"7 "`}},
		"short": {letters: "h", takes: map[string]string{`32766`: `32766`},
			rejects: map[string]string{`32767`: "infinity", `-32767`: "infinity", `-32768`: "null", `32768`: "range"}},
		"int": {letters: "i", rejects: map[string]string{`2147483647`: "infinity", `-2147483648`: "null", `2147483648`: "`types`"}},
		"long": {letters: "j", takes: map[string]string{`9007199254740993`: `9007199254740993`, `"9223372036854775806"`: `9223372036854775806`},
			rejects: map[string]string{`9223372036854775807`: "infinity", `-9223372036854775808`: "null", `9223372036854775808`: "range"}},
		"floats": {letters: "ef",
			takes: map[string]string{`7`: `7.0`, `0.1`: `0.1`, `"43.10"`: `43.1`, `-1.5e-9`: `-1.5e-09`, `-0.0`: `-0.0`, `NaN`: `null`, `"NaN"`: `null`,
				`Infinity`: `"Infinity"`, `"-Infinity"`: `"-Infinity"`, `inf`: `"Infinity"`, `"inf"`: `"Infinity"`, `""`: `null`},
			rejects: map[string]string{`1e999`: "range", `"n/a"`: `got "n/a"`, `"1,5"`: `"1,5"`, `true`: "true", `"0x10"`: "0x10", `"1_0"`: "1_0"}},
		"real is rounded once": {letters: "e", takes: map[string]string{`1.00000005960464477539062501`: `1.0000001`}, rejects: map[string]string{`1e39`: "range"}},
		"boolean": {letters: "b",
			takes:   map[string]string{`true`: `true`, `false`: `false`, `0`: `false`, `1`: `true`, `"TRUE"`: `true`, `"False"`: `false`, `"1"`: `true`, `null`: `false`, `""`: `false`},
			rejects: map[string]string{`2`: "boolean", `"yes"`: "yes", `-1`: "-1"}},
		"text":   {letters: "sC", takes: map[string]string{`"a"`: `"a"`, `1.50`: `"1.50"`, `true`: `"true"`, `"\u00e9\ud83d\ude00\n\/"`: `"é😀\n/"`}},
		"symbol": {letters: "s", takes: map[string]string{`""`: `null`}, rejects: map[string]string{`"a\u0000"`: "NUL", `{}`: "symbol"}},
		"string": {letters: "C", takes: map[string]string{`{"a": [1]}`: `"{\"a\": [1]}"`, `[1, 2]`: `"[1, 2]"`, `null`: `""`, `"\u0000"`: `"\u0000"`}},
		"char":   {letters: "c", takes: map[string]string{`"B"`: `"B"`, `""`: `null`}, rejects: map[string]string{`"AB"`: "char", `"é"`: "char", `7`: "char"}},
		"byte": {letters: "x", takes: map[string]string{`0`: `0`, `255`: `255`, `"0x0a"`: `10`},
			rejects: map[string]string{`256`: "range", `-1`: "range", `"0xzz"`: "byte"}},
		"guid": {letters: "g", takes: map[string]string{id: id, strings.ToUpper(id): id, strings.ReplaceAll(id, "-", ""): id, `""`: `null`},
			rejects: map[string]string{`"0a1b"`: "guid", strings.Replace(id, "a", "z", 1): "guid"}},
		"timestamp text": {letters: "p",
			takes: map[string]string{moment: moment, `"2024.01.02D10:57:42.123456789"`: moment, `"2024-01-02 10:57:42.1234567890"`: moment,
				`"2024-01-02"`: `"2024-01-02T00:00:00.000000000"`, `"2024-01-02T10:00"`: utc, `"2024-01-02T10:00:00Z"`: utc, `"2024-01-02T12:00:00+02:00"`: utc,
				`"2024-01-02T12:00:00+0200"`: utc, `"2024-01-02T12:00:00+02"`: utc, `"2024-01-02T04:30:00-05:30"`: utc, `"2024-01-02 10:00:00 UTC"`: utc,
				`"2024-01-02T11:00:00+01:00[Europe/Paris]"`: utc, `"Infinity"`: `"Infinity"`, `""`: `null`},
			rejects: map[string]string{`"2024-02-30T00:00:00"`: "no such date", `"2024-01-02T24:00:00"`: "no such date", `"2300-01-01"`: "range", `"1700-01-01"`: "range",
				`"2024-01-02 10:00:00 EST"`: "zone", `"2024-01-02T10:00:00.1234567891"`: "digits", `"2 Jan 2024"`: "`timestampformat`"}},
		"unix time": {letters: "p",
			takes: map[string]string{`1700000000`: second, `1700000000000`: second, `"1700000000000000"`: second, `1700000000000000000`: second, `1.7e9`: second,
				`1700000000.123456789`: `"2023-11-14T22:13:20.123456789"`, `"1700000000000.5"`: `"2023-11-14T22:13:20.000500000"`, `0`: `"1970-01-01T00:00:00.000000000"`},
			rejects: map[string]string{`170000000`: "`epoch`", `17000000000`: "`epoch`", `1700000000.1234567891`: "digits"}},
		"unix time with a unit": {letters: "p", options: dict{"epoch", dict{"v", "ms"}},
			takes: map[string]string{`1500`: `"1970-01-01T00:00:01.500000000"`, `-1`: `"1969-12-31T23:59:59.999000000"`}, rejects: map[string]string{`1e18`: "range"}},
		"datetime": {letters: "z",
			takes:   map[string]string{`"2024-01-02T12:00:00.123+02:00"`: `"2024-01-02T10:00:00.123"`, `1700000000123`: `"2023-11-14T22:13:20.123"`, `"-Infinity"`: `"-Infinity"`},
			rejects: map[string]string{`"2023-02-29"`: "no such date"}},
		"date": {letters: "d",
			takes: map[string]string{`"2024-01-02"`: `"2024-01-02"`, `"2024.01.02"`: `"2024-01-02"`, `"2024/01/02"`: `"2024-01-02"`, `"20240102"`: `"2024-01-02"`,
				`20240102`: `"2024-01-02"`, `"2024-01-02T00:00:00Z"`: `"2024-01-02"`, `"9999-12-31"`: `"9999-12-31"`},
			rejects: map[string]string{`"03/10/2024"`: "`dateformat`", `"2024-01-02T10:00:00"`: "midnight", `19724`: "`epoch`", `"2024-13-01"`: "no such"}},
		"month": {letters: "m", takes: map[string]string{`"2024-01"`: `"2024-01"`, `"1999.12m"`: `"1999-12"`, `"2024-03-01"`: `"2024-03"`},
			rejects: map[string]string{`"2024-03-02"`: "first of a month"}},
		"date as a count": {letters: "d", options: dict{"epoch", dict{"v", "d"}}, takes: map[string]string{`19724`: `"2024-01-02"`}, rejects: map[string]string{`1.5`: "midnight"}},
		"date by pattern": {letters: "d", options: dict{"dateformat", "%d/%m/%Y"},
			takes: map[string]string{`"03/10/2024"`: `"2024-10-03"`, `"01/03/2024"`: `"2024-03-01"`, `"2024-01-02"`: `"2024-01-02"`}, rejects: map[string]string{`"30/02/2024"`: "no such date"}},
		"timestamp by pattern": {letters: "p", options: dict{"timestampformat", dict{"v", "%d %b %Y %H:%M:%S %z"}},
			takes: map[string]string{`"02 Jan 2024 12:00:00 +0200"`: utc}, rejects: map[string]string{`"02 Jan 2024 12:00:60 +0200"`: "no such"}},
		"zone name by pattern": {letters: "p", options: dict{"timestampformat", "%F %T %Z"},
			takes: map[string]string{`"2024-01-02 10:00:00 UTC"`: utc}, rejects: map[string]string{`"2024-01-02 10:00:00 EST"`: "zone"}},
		"timespan": {letters: "n",
			takes:   map[string]string{`"10:57"`: `"0D10:57:00.000000000"`, `"0D10:57:42.123456789"`: `"0D10:57:42.123456789"`, `"-1D00:00:00.5"`: `"-1D00:00:00.500000000"`},
			rejects: map[string]string{`5`: "`epoch`", moment: "daytime", `"10:61"`: "no such"}},
		"minute":          {letters: "u", takes: map[string]string{`"10:57"`: `"10:57"`, `"10:57:00"`: `"10:57"`}, rejects: map[string]string{`"10:57:42"`: "digits"}},
		"second":          {letters: "v", takes: map[string]string{`"10:57:42.000"`: `"10:57:42"`}, rejects: map[string]string{`"10:57:42.123"`: "digits"}},
		"time":            {letters: "t", takes: map[string]string{`"10:57:42.123"`: `"10:57:42.123"`}, rejects: map[string]string{`"0D10:57:42.123456789"`: "digits"}},
		"time as a count": {letters: "t", options: dict{"epoch", dict{"v", "ms"}}, takes: map[string]string{`1500`: `"00:00:01.500"`}, rejects: map[string]string{`1e12`: "range"}},
		"time of day": {letters: "t", options: dict{"epoch", dict{"v", "daytime"}},
			takes: map[string]string{`"2024-01-02T12:57:42.123+02:00"`: `"10:57:42.123"`, `1700000000123`: `"22:13:20.123"`, `"10:57"`: `"10:57:00.000"`}},
		"float list":  {letters: "F", takes: map[string]string{`[1,"2.5",null]`: `[1.0,2.5,null]`, `[]`: `[]`, `null`: `[]`}, rejects: map[string]string{`1`: "list of float", `[1,"x"]`: `"x"`, `[[1]]`: "[1]"}},
		"symbol list": {letters: "S", takes: map[string]string{`["a",1]`: `["a","1"]`}},
	} {
		for _, letter := range strings.Split(tc.letters, "") {
			t.Run(name+" "+letter, func(t *testing.T) {
				d := decoder(t, append(dict{"types", dict{"v", letter}}, tc.options...))
				for given, want := range tc.takes {
					// The first message meets a new key, so only the second is read directly.
					payload := `{"v":` + given + `}`
					assert.Equal(t, fmt.Sprintf("v:%s[%s %[2]s]", letter, want), landed(t, d, payload, payload), given)
				}
				for given, want := range tc.rejects {
					err := rejection(t, d, `{"v":`+given+`}`)
					assert.Contains(t, err, "trades partition 2 offset 100: column v: want ", given)
					assert.Contains(t, err, want, given)
				}
			})
		}
	}
}

func TestTimesCountFromTheYear2000(t *testing.T) {
	d := decoder(t, dict{"template", table.New("pdmt", "p", "d", "m", "t")})
	rows := d.Decode(messages(`{"p":"2000-01-01T00:00:01.5","d":"1999-12-31","m":"2001-02","t":"00:01"}`)).Parts[0].Rows
	for c, want := range []int64{1_500_000_000, -1, 13, 60_000} {
		assert.Equal(t, want, rows.Columns[c].Int(0), rows.Names[c])
	}
}

func TestTextKeepsItsBytes(t *testing.T) {
	rows := decoder(t, nil).Decode(messages("{\"v\":\"\xff\xe9\"}")).Parts[0].Rows
	assert.Equal(t, []byte("\xff\xe9"), rows.Column("v").Bytes(0))
}

func TestErrorCutsLongValuesShort(t *testing.T) {
	d := decoder(t, dict{"types", dict{"px", "f"}})
	assert.Equal(t, `trades partition 2 offset 100: column px: want float, got "n/a"`, rejection(t, d, `{"px":"n/a"}`))
	assert.Less(t, len(rejection(t, d, `{"px":"`+strings.Repeat("x", 9999)+`"}`)), 200)

	ms := messages(`{"px":true}`)
	ms.Topic = ""
	assert.EqualError(t, d.Decode(ms).Rejects[0].Err, "message 100: column px: want float, got true")
}
