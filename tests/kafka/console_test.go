package kafka

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/cluster"
)

// The same messages, as we and as the console tools write them.
var (
	consoleMessages = []message{
		{[]byte("AAPL"), []byte(`{"px":179.5}`), []kgo.RecordHeader{{Key: "venue", Value: []byte("X")}, {Key: "seq", Value: []byte("1")}}},
		{nil, []byte("café €"), []kgo.RecordHeader{{Key: "none"}}},
		{[]byte("gone"), nil, []kgo.RecordHeader{{Key: "why", Value: []byte("delisted")}}},
	}
	consoleLines = "venue:X,seq:1\tAAPL\t{\"px\":179.5}\nnone:null\tnull\tcafé €\nwhy:delisted\tgone\tnull\n"
)

func runTool(t *testing.T, input, class string, arguments ...string) string {
	t.Helper()
	java, err := cluster.Java(append([]string{"-Dfile.encoding=UTF-8", "org.apache.kafka.tools." + class}, arguments...)...)
	require.NoError(t, err)
	var output, log strings.Builder
	java.Stdin, java.Stdout, java.Stderr = strings.NewReader(input), &output, &log
	process, err := cluster.Launch(java)
	require.NoError(t, err)
	require.NoError(t, process.Wait(), &log)
	return output.String()
}

func TestWeReadJavasConsoleProducer(t *testing.T) {
	needJava(t)
	b := connect(t)
	topic := b.Topic(1)
	runTool(t, consoleLines, "ConsoleProducer", "--bootstrap-server", b.Addr(), "--topic", topic,
		"--property", "parse.key=true", "--property", "parse.headers=true", "--property", "null.marker=null")
	open(t, b, nil).requireFinds(topic, consoleMessages)
}

func TestJavasConsoleConsumerReadsUs(t *testing.T) {
	needJava(t)
	b := connect(t)
	topic := b.Topic(1)
	require.NoError(t, open(t, b, nil).publish(topic, consoleMessages))
	require.Equal(t, consoleLines, runTool(t, "", "consumer.ConsoleConsumer", "--bootstrap-server", b.Addr(), "--topic", topic,
		"--from-beginning", "--max-messages", "3", "--timeout-ms", "60000",
		"--property", "print.key=true", "--property", "print.headers=true"))
}
