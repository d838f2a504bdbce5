package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/tests/hosttest"
)

// These tests need no Java: the in-memory broker serves TLS as well as Kafka does.

// serveTLS starts a broker with the topic T, and returns a cfg that names it.
func serveTLS(t *testing.T, server *identity, config *tls.Config) cfg {
	pair, err := tls.LoadX509KeyPair(server.certificateFile, server.bothFile)
	require.NoError(t, err)
	config.Certificates = []tls.Certificate{pair}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "T"), kfake.TLS(config))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cfg{"bootstrap.servers": cluster.ListenAddrs()[0], "security.protocol": "ssl"}
}

func textOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func fetcherOf(alias *handle.Alias) [2]string {
	rows := handle.NoConnections()
	alias.Describe(rows)
	return [2]string{string(rows.Column("fetcher").Bytes(0)), string(rows.Column("fetcherkey").Bytes(0))}
}

func TestBothFetchersTrustTheSameCertificates(t *testing.T) {
	t.Parallel()
	const refused = "certificate verify failed"
	root, stranger := newIdentity(t, "root", nil), newIdentity(t, "stranger", nil)
	middle := newIdentity(t, "middle", root, func(c *x509.Certificate) { c.IsCA = true })
	client, trusting := newIdentity(t, user, root), cfg{"ssl.ca.location": root.certificateFile}
	serve := func(issuer *identity, changes ...func(*x509.Certificate)) cfg {
		return serveTLS(t, newIdentity(t, "broker", issuer, changes...), &tls.Config{}).With(trusting)
	}
	good, chained := serve(root), serve(middle)
	misnamed := serve(root, func(c *x509.Certificate) { c.IPAddresses = nil })
	mutual := serveTLS(t, newIdentity(t, "broker", root), &tls.Config{ClientAuth: tls.RequireAnyClientCert})

	for name, tc := range map[string]struct {
		cfg  cfg
		says string
	}{
		"a private CA": {good, ""},
		"PEM text": {mutual.With(cfg{
			"ssl.ca.pem": textOf(t, root.certificateFile), "ssl.certificate.pem": textOf(t, client.certificateFile), "ssl.key.pem": textOf(t, client.bothFile),
		}), ""},
		"a chain in the CA file": {chained.With(cfg{"ssl.ca.location": writeFile(t, []byte(textOf(t, middle.certificateFile)+textOf(t, root.certificateFile)))}), ""},
		"a chain with no root":   {chained.With(cfg{"ssl.ca.location": writeFile(t, []byte(textOf(t, middle.certificateFile)+textOf(t, stranger.certificateFile)))}), refused},
		"a wrong CA":             {good.With(cfg{"ssl.ca.location": stranger.certificateFile}), refused},
		"the system's CAs":       {good.With(cfg{"ssl.ca.location": "probe"}), refused},
		"an expired certificate": {serve(root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }), refused},
		"a wrong host name":      {misnamed, refused},
		"no name check":          {misnamed.With(cfg{"ssl.endpoint.identification.algorithm": "none"}), ""},
		"no name check and a wrong CA": {
			misnamed.With(cfg{"ssl.endpoint.identification.algorithm": "none", "ssl.ca.location": stranger.certificateFile}), refused,
		},
		"no check at all": {misnamed.With(cfg{"enable.ssl.certificate.verification": "false", "ssl.ca.location": stranger.certificateFile}), ""},
	} {
		for _, fetcher := range fetchers {
			t.Run(name+"/"+fetcher, func(t *testing.T) {
				t.Parallel()
				h := &host{t: t, Host: hosttest.Open(t, tc.cfg.With(cfg{"qkafka.fetcher": fetcher}), nil)}
				if tc.says == "" {
					assert.Empty(t, h.read("T"))
					return
				}
				h.SetTimeout(500 * time.Millisecond)
				assert.EventuallyWithT(t, func(c *assert.CollectT) {
					_, err := h.tryRead("T")
					assert.ErrorContains(c, err, tc.says)
				}, hosttest.Patience, glance)
			})
		}
	}
}

func TestLibrdkafkaFetchesWhereOnlyItCanConnect(t *testing.T) {
	t.Setenv("QKAFKA_FETCHER", "")
	root := newIdentity(t, "root", nil)
	for want, config := range map[[2]string]*tls.Config{
		{"direct", ""}: {},
		// Go's client does not offer RSA key exchange.
		{"librdkafka", "security.protocol"}: {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}},
	} {
		way := serveTLS(t, newIdentity(t, "broker", root), config).With(cfg{"ssl.ca.location": root.certificateFile})
		h := &host{t: t, Host: hosttest.Open(t, way, nil)}
		require.NoError(t, h.publish("T", plain("a")))
		assert.Equal(t, plain("a"), h.read("T"))
		assert.Equal(t, want, fetcherOf(h.Alias))

		subscriber := &host{t: t}
		subscriber.Host = hosttest.Open(t, way.With(cfg{"group.id": "g"}), subscriber.accept)
		assert.Equal(t, plain("a"), subscriber.subscribe("T").awaitMessages(1))
		assert.Equal(t, want, fetcherOf(subscriber.Alias))
	}
}

func TestConnectionsSayWhatSelectedLibrdkafka(t *testing.T) {
	for name, tc := range map[string]struct {
		environment string
		cfg         cfg
		want        [2]string
		refusal     string
	}{
		"nothing":                  {want: [2]string{"direct", ""}},
		"an untranslated key":      {cfg: cfg{"ssl.curves.list": "P-256"}, want: [2]string{"librdkafka", "ssl.curves.list"}},
		"qkafka.fetcher":           {cfg: cfg{"qkafka.fetcher": "librdkafka"}, want: [2]string{"librdkafka", "qkafka.fetcher"}},
		"the environment":          {environment: "librdkafka", want: [2]string{"librdkafka", "QKAFKA_FETCHER"}},
		"cfg over the environment": {environment: "librdkafka", cfg: cfg{"qkafka.fetcher": "direct"}, want: [2]string{"direct", ""}},
		"an unknown fetcher":       {cfg: cfg{"qkafka.fetcher": "fast"}, refusal: "cfg qkafka.fetcher: want direct or librdkafka"},
		"direct beside a key it would ignore": {
			cfg: cfg{"qkafka.fetcher": "direct", "ssl.curves.list": "P-256"}, refusal: "cfg ssl.curves.list: only librdkafka's fetcher",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("QKAFKA_FETCHER", tc.environment)
			alias, err := handle.New("test", tc.cfg)
			if tc.refusal != "" {
				require.ErrorContains(t, err, tc.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, fetcherOf(alias))
			assert.NoError(t, alias.Close())
		})
	}
}
