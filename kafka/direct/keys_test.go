package direct

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
)

// librdkafkaKeys select librdkafka's fetcher. The last lines hold pointers, which cfg cannot set.
var librdkafkaKeys = strings.Fields(`
	api.version.request.timeout.ms broker.address.ttl metadata.recovery.rebootstrap.trigger.ms
	topic.blacklist topic.metadata.refresh.fast.interval.ms plugin.library.paths
	queued.min.messages queued.max.messages.kbytes fetch.queue.backoff.ms
	ssl.ca.certificate.stores ssl.cipher.suites ssl.crl.location ssl.curves.list ssl.sigalgs.list ssl.providers
	ssl.engine.id ssl.engine.location ssl.key.password ssl.keystore.location ssl.keystore.password
	sasl.kerberos.keytab sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin sasl.kerberos.principal
	sasl.kerberos.service.name sasl.oauthbearer.config
	sasl.oauthbearer.assertion.algorithm sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.jwt.template.file
	sasl.oauthbearer.assertion.claim.aud sasl.oauthbearer.assertion.claim.exp.seconds sasl.oauthbearer.assertion.claim.iss
	sasl.oauthbearer.assertion.claim.jti.include sasl.oauthbearer.assertion.claim.nbf.seconds sasl.oauthbearer.assertion.claim.sub
	sasl.oauthbearer.assertion.private.key.file sasl.oauthbearer.assertion.private.key.passphrase
	sasl.oauthbearer.assertion.private.key.pem
	background_event_cb closesocket_cb connect_cb consume_cb default_topic_conf error_cb interceptors log_cb
	oauthbearer_token_refresh_cb offset_commit_cb opaque open_cb rebalance_cb resolve_cb socket_cb stats_cb throttle_cb
	ssl.certificate.verify_cb ssl_ca ssl_certificate ssl_engine_callback_data ssl_key`)

func TestEveryKeyOfLibrdkafkasIsClassifiedOnce(t *testing.T) {
	classified := slices.Concat(translatedKeys, slices.Collect(maps.Keys(fixedKeys)), unrelatedKeys, librdkafkaKeys)
	assert.ElementsMatch(t, kafka.AllConsumerKeys(), classified)
}

func translateCfg(t *testing.T, pairs string) (*Settings, string) {
	given := map[string]string{"bootstrap.servers": "127.0.0.1:1"}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		given[key] = value
	}
	config, err := kafka.NewConfig(given)
	require.NoError(t, err)
	return Translate(config)
}

func TestCfgSelectsLibrdkafkaOnlyWhereItMust(t *testing.T) {
	for pairs, want := range map[string]string{
		"group.id=g linger.ms=1 acks=all auto.offset.reset=latest":                        "",
		"client.dns.lookup=use_all_dns_ips api.version.request=1":                         "",
		"security.protocol=SASL_SSL sasl.mechanism=PLAIN sasl.username=u sasl.password=p": "",
		"bootstrap.servers=PLAINTEXT://127.0.0.1:1,127.0.0.1:2":                           "",
		"fetch.max.bytes=2147483135 socket.timeout.ms=10":                                 "",
		"receive.message.max.bytes=99000000 connections.max.idle.ms=2000000":              "",
		"bootstrap.servers=SSL://127.0.0.1:1":                                             "metadata.broker.list",
		"api.version.request=false":                                                       "api.version.request",
		"queued.min.messages=5":                                                           "queued.min.messages",
		"security.protocol=ssl ssl.cipher.suites=AES256-SHA":                              "ssl.cipher.suites",
		"security.protocol=ssl ssl.ca.location=" + t.TempDir():                            "ssl.ca.location",
		"security.protocol=sasl_plaintext sasl.mechanism=OAUTHBEARER":                     "sasl.oauthbearer.method",
	} {
		settings, untranslated := translateCfg(t, pairs)
		assert.Equal(t, want, untranslated, pairs)
		if untranslated == "" {
			assert.NoError(t, kgo.ValidateOpts(settings.Client...), pairs)
		}
	}
}

func TestFetchKeysAreTranslated(t *testing.T) {
	settings, _ := translateCfg(t, `fetch.wait.max.ms=7 fetch.error.backoff.ms=8 topic.metadata.refresh.interval.ms=9 fetch.min.bytes=10
		fetch.max.bytes=2000000 max.partition.fetch.bytes=12 isolation.level=read_uncommitted client.rack=east`)
	settings.Client = nil
	assert.Equal(t, &Settings{
		MaxWait: 7 * time.Millisecond, ErrorBackoff: 8 * time.Millisecond, Refresh: 9 * time.Millisecond,
		MinBytes: 10, MaxBytes: 2000000, PartitionBytes: 12, Rack: "east",
	}, settings)

	settings, _ = translateCfg(t, "")
	assert.True(t, settings.ReadCommitted)
	assert.Zero(t, settings.PartitionBytes)
}
