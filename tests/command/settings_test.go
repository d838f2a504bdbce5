package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
)

func TestFlagBeatsVariableBeatsConfig(t *testing.T) {
	b := broker.Start(t)
	config := fileHolding(t, "brokers: "+b.Addr()+"\nkey: c\n")
	for want, tc := range map[string]struct{ env, flags []string }{
		"config":   {},
		"variable": {env: []string{"QKAFKA_KEY=v"}},
		"flag":     {[]string{"QKAFKA_KEY=v"}, []string{"--key=f"}},
	} {
		topic := b.Topic(1)
		got := run(t, "c,v,f\nconfig,variable,flag", tc.env, append([]string{"pub", topic, "--config", config}, tc.flags...)...)
		require.Zero(t, got.Status, got.Stderr)
		assert.Equal(t, want, string(b.Records(topic)[0].Key))
	}
}

func TestPairBeatsSetBeatsProperties(t *testing.T) {
	b := broker.Start(t)
	properties, config := fileHolding(t, "message.max.bytes=1001\n"), fileHolding(t, "set:\n  message.max.bytes: 1002\n")
	tooLarge := `{"a":"` + strings.Repeat("x", 2000) + `"}`
	for want, flags := range map[string][]string{
		"is 1001": nil, "is 1002": {"--config", config}, "is 1003": {"--config", config, "-X", "message.max.bytes=1003"},
	} {
		assert.Contains(t, run(t, tooLarge, nil, append([]string{"pub", "t", "-b", b.Addr(), "-F", properties}, flags...)...).Stderr, want)
	}
}

func TestSettingsFilesTakeAnyLineEndOrMark(t *testing.T) {
	b := broker.Start(t)
	for flag, text := range map[string]string{"-F": "# note\nbootstrap.servers=" + b.Addr() + "\n", "--config": "# note\nbrokers: " + b.Addr() + "\n"} {
		wide := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
		for _, form := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), wide} {
			got := run(t, "a\n1", nil, "pub", b.Topic(1), flag, fileHolding(t, form))
			assert.Zero(t, got.Status, "%q: %s", form, got.Stderr)
		}
	}
}

func TestQuotedBrokersAreNamed(t *testing.T) {
	properties := fileHolding(t, `bootstrap.servers="`+broker.Start(t).Addr()+`"`)
	assert.Contains(t, run(t, "", nil, "pub", "t", "-F", properties).Stderr, "without quotes")
}

func TestJavaLoginIsToldWhatToSet(t *testing.T) {
	const login = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	const user = `username="u" password="hunter2";`
	b := broker.Start(t)
	for _, flags := range [][]string{{"-F", fileHolding(t, login+user)}, {"-F", fileHolding(t, login+"\\\n"+user)}, {"-X", login + user}} {
		got := run(t, "a\n1", nil, append([]string{"pub", "t", "-b", b.Addr()}, flags...)...)
		assert.Contains(t, got.Stderr, "sasl.username and sasl.password")
		assert.NotContains(t, got.Stderr, "hunter2")
	}
	mended := "sasl.username=u\nsasl.password=p\nclient.dns.lookup=use_all_dns_ips\nsession.timeout.ms=45000\nacks=all\n"
	got := run(t, "a\n1", nil, "pub", b.Topic(1), "-b", b.Addr(), "-F", fileHolding(t, mended))
	assert.Zero(t, got.Status, got.Stderr)
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	b := broker.Start(t)
	for _, flags := range [][]string{
		{"-X", "hunter2"},
		{"-X", "sasl.pasword=hunter2"},
		{"-F", fileHolding(t, "sasl.password hunter2\n")},
		{"-F", fileHolding(t, "sasl.password: hunter2=\n")},
		{"-F", fileHolding(t, "sasl.password=hunter2\xe9\n")},
		{"-F", fileHolding(t, "ssl.key.pem=-----BEGIN PRIVATE KEY-----\\\nhunter2==\n")},
		{"-F", fileHolding(t, "security.protocol=ssl sasl.password=hunter2\n")},
		{"-X", "security.protocol=ssl", "-X", "ssl.key.location=-----BEGIN PRIVATE KEY-----hunter2"},
		{"-X", "security.protocol=sasl_plaintext", "-X", "sasl.mechanism=OAUTHBEARER",
			"-X", "enable.sasl.oauthbearer.unsecure.jwt=true", "-X", "sasl.oauthbearer.config=secret=hunter2"},
		{"--config", fileHolding(t, "{password:hunter2}\n")},
		{"--config", fileHolding(t, "password:hunter2: x\n")},
		{"--config", fileHolding(t, "types: {password:hunter2}\n")},
		{"--config", fileHolding(t, "set: {hunter2: x}\n")},
		{"--config", fileHolding(t, "format: csv\n  password:hunter2\n")},
		{"--config", fileHolding(t, "properties: kdb://user:hunter2@127.0.0.1:1/t\n")},
		{"--config", fileHolding(t, "timeout: hunter2\n")},
		{"--config", fileHolding(t, "set: sasl.password=hunter2\n")},
		{"--config", fileHolding(t, "set:\n  sasl.password: *hunter2\n")},
		{"--config", fileHolding(t, "set:\n  sasl.password: [hunter2]\n")},
		{"--config", fileHolding(t, "set:\n  sasl.password: !hunter2\n")},
		{"--config", fileHolding(t, "set:\n  sasl.password: #hunter2\n")},
		{"--config", fileHolding(t, "key: a\n---\nkey: hunter2\n")},
	} {
		got := run(t, "a\n1", nil, append([]string{"pub", "t", "-b", b.Addr()}, flags...)...)
		assert.Equal(t, 1, got.Status, flags)
		assert.NotContains(t, got.Stdout+got.Stderr, "hunter2")
	}
}

func TestAnAddressInTheWrongPlaceKeepsItsPassword(t *testing.T) {
	b := broker.Start(t)
	const address = `kdb://user:hunter2"/,` + "0123456789012345678901234567890123456789012345678901234567890123456789@127.0.0.1:1/t"
	for _, line := range []string{
		"URL", "broker --topic URL", "pub URL", "pub t URL", "read URL", "meta URL", "topics URL", "lag -G g URL", "ingest URL -G g --dry-run --to file://" + t.TempDir(),
		"pub t -b URL", "pub t -X bootstrap.servers=URL -b=", "pub t -F URL", "pub t --config URL", "pub t --timeout URL",
		"pub t --format URL", "pub t --headers URL", "pub t --delimiter URL", "pub t -X acks=URL", "pub t -X schema.registry.url=URL",
		"read t --schema URL", "read t --format URL", "read t --meta URL", "read t -p URL", "read t -o URL", "read t --until URL",
	} {
		got := run(t, "a\n1", []string{"QKAFKA_BROKERS=" + b.Addr()}, strings.Fields(strings.ReplaceAll(line, "URL", address))...)
		assert.Equal(t, 1, got.Status, line)
		assert.NotContains(t, got.Stdout+got.Stderr, "hunter2", line)
	}
}
