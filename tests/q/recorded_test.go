package q_test

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"
)

// putRecorded writes the messages that Debezium sent, and counts them.
func putRecorded(d *desk, name string) (count int) {
	data, err := os.ReadFile("testdata/debezium/" + name + ".jsonl")
	require.NoError(d.t, err)
	for line := range bytes.Lines(data) {
		var m struct{ Key, Value string }
		require.NoError(d.t, json.Unmarshal(line, &m))
		d.putRecords(keyed(m.Key, m.Value))
		count++
	}
	return count
}

func TestRecordedEventsGiveTheSourceTable(t *testing.T) {
	for name, tc := range map[string]struct{ cdc, want, got string }{
		"text-key":         {"debezium", `enlist"MSFT"`, "exec sym from t"},
		"toast-uuid-array": {"debezium", "3 3 3", "count each first[0!t]`ua`ia`t"},
		"dropped-column":   {"debezium", "(0;1)", "(count raze exec b from t;count errs)"},
		"flattened-delete": {"flat", `((1#"A";"CC";1#"D");10 3 4f)`, "(0!t)`sym`px"},
	} {
		t.Run(name, func(t *testing.T) {
			d := open(t, 1)
			count := putRecorded(d, name)
			d.Do(".kafka.sub[h;T;(`t;`cdc`max_per_wake!(`" + tc.cdc + ";1))]")
			d.Eventually(fmt.Sprint(count, "=exec sum messages from .kafka.subs h"))
			d.Match(tc.want, tc.got)
		})
	}
}

func TestAnyTypeOfKeyMatchesItsRow(t *testing.T) {
	each(t, 1, map[string]string{
		"a string": "([k:()] n:`long$(); v:`long$())", "a guid": "([k:0#0Ng] n:`long$(); v:`long$())",
		"a guid and a null": "([k:0#0Ng; n:`long$()] v:`long$())", "a symbol and a null": "([k:`$(); n:`long$()] v:`long$())",
	}, func(d *desk, empty string) {
		row := func(k, v int) string {
			return fmt.Sprintf(`{"k":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1%d","v":%d}`, k, v)
		}
		d.putRecords(keyed("", row(1, 1)), keyed("", row(1, 2)), keyed("", row(2, 3)), keyed("", row(1, 4)))
		d.Do("t:"+empty, ".kafka.sub[h;T;(`t;"+opt("max_per_wake", "2")+")]")
		d.Eventually("4=exec sum messages from .kafka.subs h")
		d.Match("4 3", "exec v from t")
	})
}

func TestKeysThatMixLongsAndTextMatchTheirRows(t *testing.T) {
	const wide, wider = `{"k":12345678901234567890123}`, `{"k":12345678901234567890124}`
	d := open(t, 1)
	d.putRecords(keyed(`{"k":1}`, `{"v":1}`), keyed(wide, `{"v":2}`), keyed(wider, `{"v":3}`), keyed(`{"k":2}`, `{"v":4}`),
		keyed(`{"k":1}`, `{"v":5}`), keyed(wide, `{"v":6}`), keyed(wider, ""), keyed(`{"k":2}`, ""))
	d.Do("t:([k:()] v:`long$())", ".kafka.sub[h;T;(`t;`keydecode`tombstones`max_per_wake!(`json;`delete;1))]")
	d.Eventually("8=exec sum messages from .kafka.subs h")
	d.Match("5 6", "exec v from t")
}
