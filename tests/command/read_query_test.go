package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
)

func keyedQuotes(t *testing.T) (*broker.Broker, string) {
	b := broker.Start(t)
	topic := b.Topic(1)
	var records []*kgo.Record
	for _, m := range [][2]string{
		{"A", `{"n":0,"sym":"A","px":1.50,"at":"2026-01-05T09:30:00.000Z"}`},
		{"B", `{"n":1,"sym":"B","px":2,"ok":true}`},
		{`{"a":1,"b":2}`, `[{"n":2,"sym":"A","px":2.0},{"n":3,"sym":"007"}]`},
		{"A", `{"n":4,"sym":"A","px":3}`},
	} {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(m[0]), Value: []byte(m[1])})
	}
	b.ProduceRecords(records...)
	return b, topic
}

func TestReadChoosesMessagesRowsAndColumns(t *testing.T) {
	b, topic := keyedQuotes(t)
	for flags, want := range map[string]string{
		"--key A --select n":                          "n 0 4",
		`--key B,none --key {"a":1,"b":2} --select n`: "n 1 2 3",
		"--filter sym=B,007 --select sym,offset":      "sym,offset B,1 007,2",
		"--filter sym=7 --count":                      "0",
		"--filter px=1.5,2 --filter sym=A --select n": "n 0 2",
		`--filter {"px":null} --select n`:             "n 3",
		"--filter ok=true --select n":                 "n 1",
		"--filter at=2026.01.05D09:30 --select n":     "n 0",
		"--filter px=2 --types px=f --select n":       "n 1 2",
		"--filter sym=A --tail 1 --select n":          "n 4",
		"--last --select n":                           "n 1 2 3 4",
		"--count":                                     "4",
		"--count --decode json":                       "5",
		"--count --key A":                             "2",
		"--count --last":                              "3",
		"--count --filter sym=A --meta none":          "3",
		"--filter n=4 --format raw":                   `{"n":4,"sym":"A","px":3}`,
		"--last --key A --format raw":                 `{"n":4,"sym":"A","px":3}`,
	} {
		assert.Equal(t, strings.Fields(want), strings.Fields(looked(t, b, "read --format csv "+topic+" "+flags)), flags)
	}
	for flags, want := range map[string]string{
		"--filter smy=A":                "no message has had a column smy",
		"--filter smy=A --follow":       "no message has had a column smy",
		"--filter smy=A --format raw":   "no message has had a column smy",
		"--filter A":                    "want column=value",
		"--filter px=x --types px=f":    "cannot be",
		"--select n,smy":                "no message has had a column smy",
		"--select n,smy --format arrow": "no message has had a column smy",
		"--select n,n":                  "twice",
		"--last --follow":               "option last",
		"--count --follow":              "--follow has none",
	} {
		got := run(t, "", nil, strings.Fields("read -b "+b.Addr()+" "+topic+" "+flags)...)
		assert.Contains(t, got.Stderr, want, flags)
		assert.Equal(t, outcome{Stderr: got.Stderr, Status: 1}, got, flags)
	}
	stream := looked(t, b, "read --format arrow --select sym "+topic)
	assert.Contains(t, stream, "007")
	assert.NotContains(t, stream, "offset")
}

func TestPubsKeyColumnInSettingsDoesNotNarrowARead(t *testing.T) {
	b, topic := keyedQuotes(t)
	config := filepath.Join(t.TempDir(), "qkafka.yaml")
	require.NoError(t, os.WriteFile(config, []byte("key: sym\n"), 0o600))
	assert.Equal(t, outcome{Stdout: "4\n"}, run(t, "", []string{"QKAFKA_KEY=sym"}, "read", topic, "-b", b.Addr(), "--config", config, "--count"))

	require.Zero(t, run(t, `{"sym":"Z"}`, nil, "pub", topic, "-b", b.Addr(), "--config", config).Status)
	assert.Equal(t, "1\n", looked(t, b, "read --count --key Z "+topic))
}

func TestIngestWritesWhatItsFilterTakesAndCommitsTheRest(t *testing.T) {
	b, topic := keyedQuotes(t)
	group, folder := b.Group(), t.TempDir()
	args := strings.Fields("ingest " + topic + " -b " + b.Addr() + " --group " + group + " --start beginning --stop-at-end --format json --filter sym=B")
	args = append(args, "--to", "file://"+folder)
	assert.Contains(t, run(t, "", nil, append(args, "--raw")...).Stderr, "there is no column sym")

	got := run(t, "", nil, args...)
	require.Zero(t, got.Status, got.Stderr)
	assert.Equal(t, map[int32]int64{0: 4}, b.Committed(group, topic))
	files, _ := filepath.Glob(filepath.Join(folder, "*.json*"))
	require.Len(t, files, 1)
	written, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(written), "\n"))
	assert.Contains(t, string(written), `"sym":"B"`)
}
