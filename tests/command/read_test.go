package command_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

// numbered returns the messages {"n":from} to {"n":to-1}.
func numbered(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

// looked returns the output of a command that must succeed in silence.
func looked(t *testing.T, b *broker.Broker, words string) string {
	t.Helper()
	got := run(t, "", nil, append(strings.Fields(words), "-b", b.Addr())...)
	require.Equal(t, outcome{Stdout: got.Stdout}, got)
	return got.Stdout
}

func TestReadTakesWhatItsFlagsBound(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(3)
	opening := time.Now().Truncate(time.Hour).UTC()
	at := func(n int) time.Time { return opening.Add(time.Duration(n) * time.Second) }
	for n, value := range numbered(0, 9) {
		b.ProduceRecords(&kgo.Record{Topic: topic, Partition: int32(n / 3), Value: []byte(value), Timestamp: at(n)})
	}
	for flags, want := range map[string]string{
		"-o beginning":                 "n 0 1 2 3 4 5 6 7 8",
		"-p 0,2-2":                     "n 0 1 2 6 7 8",
		"-p 1-2 -o 1":                  "n 4 5 7 8",
		"-o 1-1":                       "n 1 4 7",
		"-o -1":                        "n 2 5 8",
		"-o end":                       "",
		"--tail 2 -c 3":                "n 1 2 4",
		"--limit-per-partition 2 -c 5": "n 0 1 3 4 6",
		"--follow -o 0-0":              "n 0 3 6",
		"--msgtime " + at(2).Format(time.RFC3339) + " --until " + at(4).Format(time.RFC3339): "n 2 3 4",
		fmt.Sprintf("-o s@%d -o e@%d", at(2).UnixMilli(), at(4).UnixMilli()):                 "n 2 3",
	} {
		t.Run(flags, func(t *testing.T) {
			assert.Equal(t, strings.Fields(want), strings.Fields(looked(t, b, "read --format csv --meta none "+topic+" "+flags)))
		})
	}
	for flags, want := range map[string]string{
		"-p 3": "has no partition 3", "-p 2-1": "--partition 2-1", "-o stored": "--offset stored",
		"--format xml": "want one of table, csv, json, raw", "--until soon": "until", "-c -1": "limit",
	} {
		t.Run(flags, func(t *testing.T) {
			got := run(t, "", nil, strings.Fields("read -b "+b.Addr()+" "+topic+" "+flags)...)
			assert.Equal(t, 1, got.Status)
			assert.Contains(t, got.Stderr, want)
		})
	}
}

func TestReadShowsKeysAndHeaders(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.ProduceRecords(&kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte(`{"id":9007199254740993}`),
		Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{0xff}}}})
	assert.Regexp(t, `^{"topic":"`+topic+`","partition":0,"offset":0,"msgtime":"[^"]+","msgkey":"k","headers":{"h":"0xff"},"id":9007199254740993}\n$`,
		looked(t, b, "read --headers "+topic))
	assert.Equal(t, `{"id":9007199254740993}`+"\n", looked(t, b, "read --template id=j "+topic))
}

func TestReadRawGivesEveryPayloadAsItIs(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	for _, value := range [][]byte{[]byte(" {"), nil, {}, {0xff, 0}} {
		b.ProduceRecords(&kgo.Record{Topic: topic, Value: value})
	}
	assert.Equal(t, " {\n\n\n\xff\x00\n", looked(t, b, "read --format raw "+topic))
}

func TestReadAsCSVNeverLosesALateKey(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(2)
	b.Produce(topic, 0, `{"n":1}`)
	b.Produce(topic, 1, `{"n":2,"late":3}`)
	got := run(t, "", nil, "read", "-b", b.Addr(), topic, "--format", "csv")
	assert.Equal(t, 1, got.Status)
	assert.Regexp(t, `"late" is new.*--types`, got.Stderr)
	assert.Equal(t, "n,late\n1,\n2,3\n", looked(t, b, "read --format csv --meta none --types late=j "+topic))
}

func TestFollowHasNoGapOrRepeat(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, numbered(0, 10)...)
	cmd := start(t, nil, "read", "-b", b.Addr(), topic, "--follow", "--tail", "1", "--format", "raw")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	expect := func(values []string) {
		for _, want := range values {
			require.True(t, lines.Scan())
			require.Equal(t, want, lines.Text())
		}
	}
	expect(numbered(9, 10))
	for n := 10; n < 100; n += 30 {
		for _, value := range numbered(n, n+30) {
			b.Produce(topic, 0, value)
		}
		expect(numbered(n, n+30))
	}
	b.AddPartitions(topic, 2)
	b.Produce(topic, 1, "new")
	expect([]string{"new"})
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.False(t, lines.Scan())
	assert.NoError(t, cmd.Wait())
}

func TestReadEndsQuietly(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, numbered(0, 20_000)...)
	for cause, status := range map[string]int{"closed pipe": 0, "interrupt": 130} {
		t.Run(cause, func(t *testing.T) {
			var stderr strings.Builder
			cmd := start(t, nil, "read", "-b", b.Addr(), topic)
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			require.True(t, bufio.NewScanner(stdout).Scan())
			if cause == "interrupt" {
				require.NoError(t, cmd.Process.Signal(os.Interrupt))
			} else {
				require.NoError(t, stdout.Close())
			}
			_ = cmd.Wait()
			assert.Equal(t, status, cmd.ProcessState.ExitCode())
			assert.Empty(t, stderr.String())
		})
	}
}
