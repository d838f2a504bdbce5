package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

// wideningValues is a topic too large to hold, by its many columns, whose last messages change the types.
func wideningValues() []string {
	var wide strings.Builder
	for c := range 300 {
		fmt.Fprintf(&wide, `,"c%d":true`, c)
	}
	values := []string{`{"n":0,"px":1,"day":"2024-01-02","any":1,"id":9007199254740993` + wide.String() + "}"}
	for n := 1; n < 40_000; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d,"px":1}`, n))
	}
	return append(values, "bad", `{"n":40000,"px":1.5,"day":"soon","any":{"a":[1,"b"]},"id":0.5,"late":"x"}`)
}

func TestPyarrowDuckDBAndPolarsReadArrowStreams(t *testing.T) {
	interpreter := python(t)
	t.Parallel()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), "make", "-C", root, "build/libqkafka.so", "build/qkafka").CombinedOutput()
	require.NoError(t, err, "%s", output)

	b := broker.Start(t)
	env := append(os.Environ(), "BROKERS="+b.Addr(), "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+filepath.Join(root, "examples"),
		"QKAFKA_LIB="+filepath.Join(root, "build/libqkafka.so"), "QKAFKA="+filepath.Join(root, "build/qkafka"))
	topics := map[string]string{}
	for _, name := range []string{"EMPTY", "TYPES", "WIDENING", "LATIN", "HEADERS", "OWN_HEADERS", "NOT_JSON", "GROWING", "FOLLOWED", "CHANGES"} {
		topics[name] = b.Topic(1)
		env = append(env, name+"="+topics[name])
	}
	b.Produce(topics["WIDENING"], 0, wideningValues()...)
	b.Produce(topics["LATIN"], 0, "cafe", "caf\xe9")
	for _, atom := range []table.Value{table.Sym("\xe9"), table.Atom{Type: table.Byte, Data: "\x07"}} {
		b.Produce(topics["NOT_JSON"], 0, string(qipc.Append(nil, qipc.Async, table.NewDict([]string{"v"}, atom))))
	}
	b.ProduceRecords(
		&kgo.Record{Topic: topics["HEADERS"], Value: []byte(`{"n":1}`)},
		&kgo.Record{Topic: topics["HEADERS"], Value: []byte(`{"n":2}`), Headers: []kgo.RecordHeader{{Key: "k", Value: []byte("a")}, {Key: "k"}}},
		&kgo.Record{Topic: topics["CHANGES"], Key: []byte(`{"id":1}`), Value: []byte(`{"op":"c","after":{"id":1,"v":1}}`)},
		&kgo.Record{Topic: topics["CHANGES"], Key: []byte(`{"id":1}`), Value: []byte(`{"op":"u","after":{"id":1,"v":2}}`)},
	)

	command := exec.CommandContext(t.Context(), interpreter, "stream_peer.py")
	command.Env = env
	output, err = command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
