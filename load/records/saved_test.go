package records_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/load/records"
	"github.com/qkafka/qkafka/table"
)

// readFile reads as the loader does a file, in pieces so small that types change after rows are written.
func readFile(text string, o records.Options) ([]string, error) {
	file := func() io.Reader { return iotest.OneByteReader(strings.NewReader(text)) }
	reader := records.NewReader(file(), o)
	reader.StartFirstPass()
	for again := true; again; again = reader.Restart(file()) {
		if _, err := drain(reader); err != nil {
			return nil, err
		}
	}
	return drain(reader)
}

func TestSavedFilesGiveTheirValues(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"pandas index":           {",sym,px\n0,IBM,1.5\n", `{"index":0,"sym":"IBM","px":1.5}`},
		"index is taken":         {",index\n0,7\n", `{"level_0":0,"index":7}`},
		"empty first column":     {",a\n,1\n", `{"a":1}`},
		"cased booleans":         {"a,b\nTrue,FALSE\nfalse,NA\n", `{"a":true,"b":false} {"a":false,"b":null}`},
		"tickers":                {"a\nNA\nTRUE\nIBM\nInf\n", `{"a":"NA"} {"a":"TRUE"} {"a":"IBM"} {"a":"Inf"}`},
		"missing numbers":        {"a\nNA\n1.5\nNaN\n#N/A\n", `{"a":null} {"a":1.5} {"a":null} {"a":null}`},
		"infinities":             {"a\ninf\n1\n-Inf\n", `{"a":"Infinity"} {"a":1} {"a":"-Infinity"}`},
		"all quoted":             {"\"a\",\"b\",\"c\"\n\"x\",\"1.5\",\"007\"\n\"\",\"NA\",\"8\"\n", `{"a":"x","b":1.5,"c":"007"} {"a":null,"b":null,"c":"8"}`},
		"all but nulls quoted":   {"\"a\",\"b\"\n\"\",\"1\"\n\"x\",\n", `{"a":"","b":1} {"a":"x","b":null}`},
		"only text quoted":       {"\"a\",\"b\"\n\"5\",\"\"\n\"6\",1.5\n", `{"a":"5","b":null} {"a":"6","b":1.5}`},
		"R":                      {"\"\",\"a\",\"b\"\n\"1\",\"NA\",TRUE\n\"2\",NA,NA\n", `{"index":"1","a":"NA","b":true} {"index":"2","a":null,"b":null}`},
		"empty text":             {"a,b\n\"\",1\n,2\n", `{"a":"","b":1} {"a":null,"b":2}`},
		"a company called Total": {"a,b\nBP,1\nTotal,2\nEni,3\n", `{"a":"BP","b":1} {"a":"Total","b":2} {"a":"Eni","b":3}`},
		"apostrophes":            {"a\n'=1\n", `{"a":"'=1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			fromFile, err := readFile(tc.text, records.Options{})
			require.NoError(t, err)
			assert.Equal(t, tc.want, strings.Join(fromFile, " "))
			fromPipe, err := readAll(strings.NewReader(tc.text), records.Options{})
			require.NoError(t, err)
			assert.Equal(t, fromFile, fromPipe)
		})
	}
}

func TestAdviceOnASavedFileWorks(t *testing.T) {
	typed := func(t table.Type) records.Options { return records.Options{Types: map[string]table.Type{"a": t}} }
	for name, tc := range map[string]struct {
		text, refusal string
		fix           records.Options
		want          string
	}{
		"total skipped":     {"a,b\nx,1\nTotal,1\n,\n", "line 3: \"Total\".*`totals` skip", records.Options{Totals: "skip"}, `{"a":"x","b":1}`},
		"total kept":        {"a,b\nx,1\nTotal,1", "line 3: .*keep", records.Options{Totals: "keep"}, `{"a":"x","b":1} {"a":"Total","b":1}`},
		"subtotal":          {"a,b\nx,1\nSubtotal,1\ny,2\n", "line 3: \"Subtotal\"", records.Options{Totals: "skip"}, `{"a":"x","b":1} {"a":"y","b":2}`},
		"formula error":     {"a\n1\n#DIV/0!\n", "line 3: .*#DIV/0!.*`nulls`", records.Options{Nulls: []string{"#DIV/0!"}}, `{"a":1} {"a":null}`},
		"R's write.table":   {"\"a\"\n\"r\",2\n", "line 2: .*`skip` 1 with `names`", records.Options{Skip: 1, Names: []string{"n", "a"}}, `{"n":"r","a":2}`},
		"NA already sent":   {"a\nNA\n1\n", "line 3: .*\"NA\" on line 2.*`types`", typed(table.Float), `{"a":null} {"a":1.0}`},
		"TRUE already sent": {"a\nTRUE\nIBM\n", "line 3: .*a=C", typed(table.List), `{"a":"TRUE"} {"a":"IBM"}`},
		"quotes meant text": {"\"a\",\"b\"\n\"5\",\"\"\n\"6\",1\n", "line 3: .*column a in `types`", typed(table.List), `{"a":"5","b":null} {"a":"6","b":1}`},
		"quoted thousands":  {"\"a\"\n\"1,234.5\"\n", "line 2: .*`decimal`", records.Options{Decimal: "point"}, `{"a":1234.5}`},
	} {
		t.Run(name, func(t *testing.T) {
			pipe := func() io.Reader { return iotest.OneByteReader(strings.NewReader(tc.text)) }
			_, err := readAll(pipe(), records.Options{})
			require.Error(t, err)
			assert.Regexp(t, tc.refusal, err.Error())
			got, err := readAll(pipe(), tc.fix)
			require.NoError(t, err)
			assert.Equal(t, tc.want, strings.Join(got, " "))
		})
	}
}
