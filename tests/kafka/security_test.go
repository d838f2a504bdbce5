package kafka

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

// startGuarded starts a node with every kind of guard, and returns its plain
// address, a cfg that passes each, and the start of one for the listener whose sessions are brief.
func startGuarded(t *testing.T) (addr string, ways map[string]cfg, brief cfg) {
	const security = "org.apache.kafka.common.security."
	authority := newIdentity(t, "authority", nil)
	tokenURL, keysURL := serveTokens(t)
	node, err := cluster.Start(cluster.Config{
		Listeners:   map[string]string{"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "BRIEF": "SASL_PLAINTEXT"},
		JavaOptions: []string{"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keysURL},
		Properties: map[string]string{
			"ssl.keystore.type":                    "PEM",
			"ssl.keystore.location":                newIdentity(t, "broker", authority).bothFile,
			"ssl.truststore.type":                  "PEM",
			"ssl.truststore.location":              authority.certificateFile,
			"listener.name.mutual.ssl.client.auth": "required",

			"sasl.enabled.mechanisms":                           "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.sasl.plain.sasl.jaas.config":         fmt.Sprintf("%splain.PlainLoginModule required user_%s=%q;", security, user, password),
			"listener.name.sasl.scram-sha-256.sasl.jaas.config": security + "scram.ScramLoginModule required;",
			"listener.name.sasl.scram-sha-512.sasl.jaas.config": security + "scram.ScramLoginModule required;",
			"listener.name.sasl.oauthbearer.sasl.jaas.config":   security + "oauthbearer.OAuthBearerLoginModule required;",

			"listener.name.sasl.oauthbearer.sasl.server.callback.handler.class": security + "oauthbearer.OAuthBearerValidatorCallbackHandler",

			"listener.name.brief.sasl.enabled.mechanisms":                 "SCRAM-SHA-256,OAUTHBEARER",
			"listener.name.brief.scram-sha-256.connections.max.reauth.ms": "3000",
			"listener.name.brief.oauthbearer.connections.max.reauth.ms":   "3000",
			"listener.name.brief.scram-sha-256.sasl.jaas.config":          security + "scram.ScramLoginModule required;",
			"listener.name.brief.oauthbearer.sasl.jaas.config":            security + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,

			"sasl.oauthbearer.jwks.endpoint.url": keysURL,
			"sasl.oauthbearer.expected.audience": audience,
		},
	})
	require.NoError(t, err)
	t.Cleanup(node.Close)
	addScramUser(t, node.Addr())

	client := newIdentity(t, user, authority)
	tls := cfg{"bootstrap.servers": node.ListenerAddr("TLS"), "security.protocol": "ssl", "ssl.ca.location": authority.certificateFile}
	sasl := tls.With(cfg{"bootstrap.servers": node.ListenerAddr("SASL"), "security.protocol": "sasl_ssl"})
	ways = map[string]cfg{
		"TLS": tls,
		"mutual TLS": tls.With(cfg{
			"bootstrap.servers": node.ListenerAddr("MUTUAL"), "ssl.certificate.location": client.certificateFile, "ssl.key.location": client.bothFile,
		}),
		"OAUTHBEARER": sasl.With(cfg{
			"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.token.endpoint.url": tokenURL,
			"sasl.oauthbearer.client.id": user, "sasl.oauthbearer.client.secret": password,
		}),
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		ways[mechanism] = sasl.With(cfg{"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password})
	}
	return node.Addr(), ways, cfg{"bootstrap.servers": node.ListenerAddr("BRIEF"), "security.protocol": "sasl_plaintext"}
}

var fetchers = []string{"direct", "librdkafka"}

// byName gives a loopback address a host name that no certificate here has.
func byName(addr string) string { return strings.Replace(addr, "127.0.0.1", "localhost", 1) }

func addScramUser(t *testing.T, addr string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	require.NoError(t, err)
	defer client.Close()
	// Kafka refuses two changes to one user in a request.
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := kadm.NewClient(client).AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		require.NoError(t, errors.Join(err, altered.Error()))
	}
}

func TestGuardedListeners(t *testing.T) {
	needJava(t)
	t.Parallel()
	addr, ways, brief := startGuarded(t)
	for _, fetcher := range fetchers {
		t.Run(fetcher, func(t *testing.T) {
			t.Parallel()
			testGuards(t, addr, ways, cfg{"qkafka.fetcher": fetcher})
			t.Run("rotate", func(t *testing.T) {
				t.Parallel()
				testRotation(t, addr, brief.With(cfg{"qkafka.fetcher": fetcher}))
			})
		})
	}
}

func testGuards(t *testing.T, addr string, ways map[string]cfg, fetcher cfg) {
	t.Run("admit", func(t *testing.T) {
		for name, way := range ways {
			t.Run(name, func(t *testing.T) {
				b := broker.At(t, addr)
				topic, h := b.Topic(1), open(t, b, way.With(fetcher))
				require.NoError(t, h.publish(topic, plain("a", "b")))
				h.requireFinds(topic, plain("a", "b"))
				require.NoError(t, h.Close())
			})
		}
	})

	const wrong = "wrong-s3cret"
	stranger := newIdentity(t, "stranger", nil)
	for name, tc := range map[string]struct {
		cfg  cfg
		says string
	}{
		"a wrong PLAIN password": {ways["PLAIN"].With(cfg{"sasl.password": wrong}), "Invalid username or password"},
		"a wrong SCRAM password": {ways["SCRAM-SHA-512"].With(cfg{"sasl.password": wrong}), "invalid credentials"},
		"a wrong OAuth secret":   {ways["OAUTHBEARER"].With(cfg{"sasl.oauthbearer.client.secret": wrong}), "Failed to acquire SASL OAUTHBEARER token"},
		"an unknown authority":   {ways["TLS"].With(cfg{"ssl.ca.location": stranger.certificateFile}), "certificate verify failed"},
		"a wrong host name":      {ways["TLS"].With(cfg{"bootstrap.servers": byName(ways["TLS"]["bootstrap.servers"])}), "certificate verify failed"},
		"no client certificate":  {ways["TLS"].With(cfg{"bootstrap.servers": ways["mutual TLS"]["bootstrap.servers"]}), "SSL|tls: "},
	} {
		t.Run("explain "+name, func(t *testing.T) {
			t.Parallel()
			b := broker.At(t, addr)
			topic, h, subscriber := b.Topic(1), open(t, b, tc.cfg.With(fetcher)), open(t, b, tc.cfg.With(fetcher))
			h.SetTimeout(4 * time.Second)
			publishErr := h.publish(topic, plain("a"))
			_, readErr := h.tryRead(topic)
			assert.Regexp(t, tc.says, publishErr)
			assert.Regexp(t, tc.says, readErr)
			h.awaitNotice(tc.says)
			subscriber.subscribe(topic).awaitNotice(tc.says)

			h.SetTimeout(glance)
			assert.NotContains(t, fmt.Sprint(publishErr, readErr, h.Close(), h.Notices, subscriber.Notices), "s3cret")
			assert.Empty(t, b.Records(topic))
		})
	}
}
