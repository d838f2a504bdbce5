package kafka

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/internal/devbroker"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/tests/broker"
)

// setPassword gives a SCRAM user a new password, which revokes the old one.
func setPassword(t *testing.T, addr, name, secret string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	require.NoError(t, err)
	defer client.Close()
	altered, err := kadm.NewClient(client).AlterUserSCRAMs(t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: name, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: secret}})
	require.NoError(t, errors.Join(err, altered.Error()))
}

func unsignedToken(expires time.Time) []byte {
	encode := base64.RawURLEncoding.EncodeToString
	return []byte(encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, user, expires.Unix())) + ".\n")
}

// testRotation takes the cfg of a listener that makes its clients log in again every few seconds.
func testRotation(t *testing.T, addr string, listener cfg) {
	t.Run("a revoked password", func(t *testing.T) {
		t.Parallel()
		b, name := broker.At(t, addr), rand.Text()
		setPassword(t, addr, name, "old-s3cret")
		topic, h := b.Topic(1), open(t, b, listener.With(cfg{
			"sasl.mechanism": "SCRAM-SHA-256", "sasl.username": name, "sasl.password": "old-s3cret", "group.instance.id": name,
		}))
		require.NoError(t, h.publish(topic, plain("a")))
		h.subscribe(topic).awaitMessages(1)

		setPassword(t, addr, name, "new-s3cret")
		h.awaitNotice("(?i)authentication")
		// The producer's session may end a little after the subscriber's.
		want := plain("a")
		h.SetTimeout(time.Second)
		await(t, "a publish to stay queued", func() bool {
			next := plain(fmt.Sprint(len(want)))
			want = append(want, next...)
			return errors.Is(h.publish(topic, next), kafka.ErrTimedOut)
		}, h)
		refusal := h.Reconnect(cfg{"sasl.password": "wrong-s3cret"})
		require.ErrorContains(t, refusal, "cannot log in")

		h.SetTimeout(10 * time.Second)
		require.NoError(t, h.Reconnect(cfg{"sasl.password": "new-s3cret"}))
		require.NoError(t, h.publish(topic, plain("z")))
		want = append(want, plain("z")...)
		assert.Equal(t, want, h.awaitMessages(len(want)))
		assert.Equal(t, want, h.read(topic))
		assert.NotContains(t, fmt.Sprint(refusal, h.Notices), "s3cret")
	})

	t.Run("a token file", func(t *testing.T) {
		t.Parallel()
		b, expires := broker.At(t, addr), time.Now().Add(6*time.Second)
		file := writeFile(t, unsignedToken(expires))
		topic, h := b.Topic(1), open(t, b, listener.With(cfg{"sasl.mechanism": "OAUTHBEARER", "qkafka.token.file": file}))
		require.NoError(t, h.publish(topic, plain("a")))
		h.subscribe(topic)
		require.NoError(t, os.WriteFile(file, unsignedToken(expires.Add(time.Hour)), 0o600))
		await(t, "the first token to expire", func() bool { return time.Since(expires) > time.Second }, h)
		require.NoError(t, h.publish(topic, plain("b")))
		assert.Equal(t, plain("a", "b"), h.awaitMessages(2))
		assert.Equal(t, plain("a", "b"), h.read(topic))
		assert.NoError(t, h.Close())
	})

	t.Run("no source of tokens", func(t *testing.T) {
		b := broker.At(t, addr)
		way := listener.With(cfg{"sasl.mechanism": "OAUTHBEARER"})
		delete(way, "qkafka.fetcher")
		assert.ErrorContains(t, open(t, b, way).publish(b.Topic(1), plain("a")), "no source of tokens")
	})

	t.Run("another cluster", func(t *testing.T) {
		b := broker.At(t, addr)
		topic, h := b.Topic(1), open(t, b, nil)
		require.NoError(t, h.publish(topic, plain("a")))
		other, err := devbroker.Start(devbroker.Config{}) // the tests' real clusters all have one id
		require.NoError(t, err)
		defer other.Close()
		assert.ErrorContains(t, h.Reconnect(cfg{"bootstrap.servers": other.Addr()}), "another cluster")
		assert.Equal(t, plain("a"), h.read(topic))
	})
}
