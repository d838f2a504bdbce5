package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

func TestReadMergesTopicsAndTakesShortTimes(t *testing.T) {
	b := broker.Start(t)
	topics, now := []string{b.Topic(1), b.Topic(1)}, time.Now()
	for n, hours := range []time.Duration{-60, -50, -1, 0} {
		b.ProduceRecords(&kgo.Record{Topic: topics[n%2], Value: []byte(numbered(n, n+1)[0]), Timestamp: now.Add(hours * time.Hour)})
	}
	read := "read " + strings.Join(topics, ",") + " --meta none --format csv "
	for flags, want := range map[string]string{
		"":                              "n 0 2 1 3",
		"--order msgtime":               "n 0 1 2 3",
		"--order msgtime --msgtime -2d": "n 2 3",
		"--until -90m --lateness 5s":    "n 0 1",
		"--msgtime -15m":                "n 3",
		"--msgtime -55h --until 00:00 -c 1 --order msgtime": "n 1",
	} {
		assert.Equal(t, want, strings.Join(strings.Fields(looked(t, b, read+flags)), " "), flags)
	}
	assert.Equal(t, strings.Join(numbered(0, 4), "\n")+"\n", looked(t, b, read+"--format raw --order msgtime"))
	assert.Contains(t, run(t, "", nil, "read", topics[0], "-b", b.Addr(), "--msgtime", "-1h", "--until", "-2h").Stderr, "is before msgtime")
}
