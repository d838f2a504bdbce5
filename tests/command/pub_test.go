package command_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/tests/broker"
)

func fileHolding(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPubKeepsValues(t *testing.T) {
	b := broker.Start(t)
	for name, tc := range map[string]struct{ flags, text, want string }{
		"JSON as written":  {"", `{"a": 1.50, "b":99999999999999999999}`, `{"a": 1.50, "b":99999999999999999999}`},
		"CSV":              {"", "a,b,c,d\n007,1.50,01/02/2024,true", `{"a":"007","b":1.50,"c":"01/02/2024","d":true}`},
		"spaced":           {"", "a, b\nx, 007", `{"a":"x","b":"007"}`},
		"spaces in text":   {"", "a,b\nx, y ", `{"a":"x","b":" y "}`},
		"title":            {"--skip 1", "Trades\na\n1", `{"a":1}`},
		"no header":        {"--names a,b", "x,1", `{"a":"x","b":1}`},
		"decimal comma":    {"--decimal comma", "a;b\n1.234,50;x,y", `{"a":1234.50,"b":"x,y"}`},
		"dates":            {"--dateformat %d/%m/%Y", "a,b\n01/02/2024,20240102", `{"a":"2024-02-01","b":20240102}`},
		"pandas":           {"", ",sym,px,buy\n0,IBM,1.5,True", `{"index":0,"sym":"IBM","px":1.5,"buy":true}`},
		"nulls and totals": {"--nulls -,? --totals skip", "a,b\n?,1\nTotal,1", `{"a":null,"b":1}`},
		"guarded":          {"--unguard", "a\n'=1", `{"a":"=1"}`},
		"types":            {"--types a=j,b=C,c=s", "a,b,c\n007,1.50,2", `{"a":7,"b":"1.50","c":"2"}`},
	} {
		t.Run(name, func(t *testing.T) {
			topic := b.Topic(1)
			got := run(t, tc.text, nil, append([]string{"pub", "-b", b.Addr(), topic}, strings.Fields(tc.flags)...)...)
			require.Zero(t, got.Status, got.Stderr)
			assert.Equal(t, []string{tc.want}, b.Values(topic))
		})
	}
}

func TestPubFillsTheEnvelope(t *testing.T) {
	b := broker.Start(t)
	for encode, opening := range map[string]byte{"json": '{', "q": 1} {
		topic := b.Topic(3)
		got := run(t, "sym,at\nA,2024-01-02T00:00:01\n", nil, "pub", "-b", b.Addr(), topic,
			"--key=sym", "--timecol=at", "--partition=2", "--headers=id=007", "--encode", encode)
		require.Zero(t, got.Status, got.Stderr)
		record := b.Records(topic)[0]
		assert.Equal(t, []any{"A", int32(2), int64(1704153601), "007", opening},
			[]any{string(record.Key), record.Partition, record.Timestamp.Unix(), string(record.Headers[0].Value), record.Value[0]})
	}
}

func TestPubTypesAColumnByTheWholeFile(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	got := run(t, "", nil, "pub", "-b", b.Addr(), topic, fileHolding(t, "id\n"+strings.Repeat("123456789012345\n", 50_000)+"007\n"))
	require.Zero(t, got.Status, got.Stderr)
	values := b.Values(topic)
	require.Len(t, values, 50_001)
	assert.Equal(t, `{"id":"123456789012345"}`, values[0])
}

func TestPubSendsNothingOfABadFile(t *testing.T) {
	b := broker.Start(t)
	for want, last := range map[string]string{
		"bad JSON": `{"k":}`, "no column k": `{"j":1}`, "too large": `{"k":"` + strings.Repeat("x", 2<<20) + `"}`,
	} {
		topic := b.Topic(1)
		got := run(t, "", nil, "pub", "-b", b.Addr(), topic, "--key=k", fileHolding(t, strings.Repeat("{\"k\":1}\n", 100_000)+last))
		assert.Equal(t, 1, got.Status)
		assert.Regexp(t, "line 100001: .*"+want+".*nothing was published", got.Stderr)
		assert.Empty(t, b.Values(topic))
	}
}

func TestPubCountsWhatAPipeHadSent(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	got := run(t, "a\n1\n2\nx\n3\n", nil, "pub", "-b", b.Addr(), topic)
	assert.Equal(t, 1, got.Status)
	assert.Regexp(t, "line 4: .*already sent: 2", got.Stderr)
	assert.Len(t, b.Values(topic), 2)
}

func TestPubDoesNotWaitForTheEndOfAPipe(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	cmd := start(t, nil, "pub", "-b", b.Addr(), topic)
	pipe, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(pipe, "a\n1\n")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return len(b.Values(topic)) == 1 }, 20*time.Second, 20*time.Millisecond)
	require.NoError(t, pipe.Close())
	assert.NoError(t, cmd.Wait())
}

func TestPubFailsUnlessAllIsDelivered(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	defer b.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)()
	got := run(t, "a\n1\n", nil, "pub", "-b", b.Addr(), topic)
	assert.Equal(t, 1, got.Status)
	assert.Contains(t, got.Stderr, "1 message not delivered")
}

func TestPubLeavesAnOpenPipeOnceDeliveryFails(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	defer b.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)()
	var stderr strings.Builder
	cmd := start(t, nil, "pub", "-b", b.Addr(), topic)
	cmd.Stderr = &stderr
	pipe, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool {
		_, err := io.WriteString(pipe, "{\"a\":1}\n")
		return err != nil
	}, 20*time.Second, 20*time.Millisecond)
	assert.Error(t, cmd.Wait())
	assert.Contains(t, stderr.String(), "not delivered")
}

func TestPubNamesAMissingTopicBeforeTheTimeout(t *testing.T) {
	b := broker.Start(t)
	topic := b.TopicName()
	got := run(t, "a\n1\n", nil, "pub", "-b", b.Addr(), topic, "--timeout=20s", "-X", "allow.auto.create.topics=false")
	assert.Equal(t, 1, got.Status)
	assert.Contains(t, got.Stderr, topic+": Broker: Unknown topic")

	_, advice, found := strings.Cut(got.Stderr, "run: qkafka ")
	require.True(t, found, got.Stderr)
	created := run(t, "", nil, append(strings.Fields(advice), "-b", b.Addr())...)
	require.Zero(t, created.Status, created.Stderr)
	assert.Zero(t, run(t, "a\n1\n", nil, "pub", "-b", b.Addr(), topic).Status)
}

func TestPubRegistersASchemaOnlyForAGoodFile(t *testing.T) {
	b, registry := broker.Start(t), registrytest.Start(t)
	topic := b.Topic(1)
	args := []string{"pub", "-b", b.Addr(), "-X", "schema.registry.url=" + registry.URL, "--encode=avro", "--register", topic}
	good := "a\n" + strings.Repeat("123456789012345\n", 50_000)

	assert.Equal(t, 1, run(t, "", nil, append(args, fileHolding(t, good+"x\n"))...).Status)
	assert.Zero(t, registry.Requests())

	got := run(t, "", nil, append(args, fileHolding(t, good+"1.5\n"))...)
	require.Zero(t, got.Status, got.Stderr)
	values := b.Values(topic)
	require.Len(t, values, 50_001)
	assert.Equal(t, values[0][:5], values[50_000][:5], "one schema for the whole file")
}

func TestPubFailsOnInputWithNoRecords(t *testing.T) {
	b := broker.Start(t)
	for _, tc := range []struct{ text, flags, want string }{
		{"hello world\n", "", "only a header"},
		{"a,b\n,\na,b\n", "", "only a header"},
		{"", "", "no records"},
		{" \n", "", "no records"},
		{"[]", "", "no records"},
		{`{"a":1}`, "--skip=1", "after line 1"},
		{"a,b\n", "--names=a,b", "no records"},
	} {
		args := append([]string{"pub", "-b", b.Addr(), "t"}, strings.Fields(tc.flags)...)
		for _, got := range []outcome{run(t, tc.text, nil, args...), run(t, "", nil, append(args, fileHolding(t, tc.text))...)} {
			assert.Equal(t, 1, got.Status, tc.text)
			assert.Regexp(t, tc.want+".*nothing was published", got.Stderr)
		}
	}
}

// numberedList returns count items of a format with one %d, joined by commas.
func numberedList(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestPubTakesWideInputInLinearTimeOrRefusesIt(t *testing.T) {
	b := broker.Start(t)
	const wide = 60_000
	csv := numberedList("c%d", wide) + "\n" + numberedList("%d", wide)
	for name, tc := range map[string]struct{ text, config, refusal string }{
		"CSV":               {text: csv},
		"CSV with types":    {text: csv, config: "types: {" + numberedList("c%d: j", wide) + "}"},
		"JSON":              {text: "{" + numberedList(`"c%d":1`, wide) + "}", config: "key: c59999"},
		"too many columns":  {text: numberedList("c%d", 200_000), refusal: "line 1: more than 65536 fields"},
		"too many fields":   {text: "a;b\n" + strings.Repeat(";", 10<<20), refusal: "line 2: more than 65536 fields"},
		"a config of noise": {config: strings.ReplaceAll(numberedList("k%d: 1", wide), ",", "\n"), refusal: "line 1: no command has"},
		"a config too long": {config: strings.Repeat("#\n", 1<<20), refusal: "limit of 1 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, tc.text, nil, "pub", "-b", b.Addr(), b.Topic(1), "--config", fileHolding(t, tc.config))
			assert.Equal(t, tc.refusal == "", got.Status == 0, got.Stderr)
			assert.Contains(t, got.Stderr, tc.refusal)
		})
	}
}

func TestPubRestsWhileTheBrokerStalls(t *testing.T) {
	const stall = 2 * time.Second
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Slow(kmsg.Produce, 2*stall)
	cmd := start(t, nil, "pub", "-b", b.Addr(), topic, "--timeout", stall.String(), "-X", "batch.num.messages=10")
	cmd.Stdin = strings.NewReader(strings.Repeat("{}\n", 100))
	require.Error(t, cmd.Run())
	assert.Less(t, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), stall/8)
}

func TestPubEncodesAnInfinityAsAFloat(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	got := run(t, "a\n1.5\n-inf\n", nil, "pub", "-b", b.Addr(), topic, "--encode=q")
	require.Zero(t, got.Status, got.Stderr)
	assert.Contains(t, string(b.Records(topic)[1].Value), "\x09\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\xff")
}
