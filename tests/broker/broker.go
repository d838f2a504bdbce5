// Package broker is the Kafka fixture of the integration tests. It reads and
// writes through franz-go, so what a test checks does not depend on the client
// under test. Every method fails the test on an error.
package broker

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/internal/devbroker"
)

// OutsideBrokers names the variable that points the tests at a running cluster.
const OutsideBrokers = "QKAFKA_TEST_BROKERS"

const (
	patience      = time.Minute
	retryInterval = 10 * time.Millisecond
)

// Broker is a cluster that one test may use.
type Broker struct {
	t        testing.TB
	addr     string
	dev      *devbroker.Broker // nil on an outside cluster
	client   *kgo.Client
	admin    *kadm.Client
	producer *kgo.Client
}

// Start gives the test a development broker of its own, or the cluster named by
// $QKAFKA_TEST_BROKERS when that is set. The end of the test cleans up.
func Start(t testing.TB) *Broker {
	t.Helper()
	if addr := os.Getenv(OutsideBrokers); addr != "" {
		return At(t, addr)
	}
	dev, err := devbroker.Start(devbroker.Config{})
	require.NoError(t, err)
	t.Cleanup(dev.Close)
	b := At(t, dev.Addr())
	b.dev = dev
	return b
}

// At is Start on a cluster that is already running.
func At(t testing.TB, addr string) *Broker {
	t.Helper()
	b := &Broker{t: t, addr: addr}
	// Registered first, so that the admin client outlasts the cleanups that use it.
	t.Cleanup(func() { b.client.Close() })
	b.renewAdmin()
	b.renewProducer()
	return b
}

// Addr is the value for bootstrap.servers.
func (b *Broker) Addr() string { return b.addr }

func (b *Broker) renewAdmin() {
	b.t.Helper()
	if b.client != nil {
		b.client.Close()
	}
	b.client = b.newClient()
	b.admin = kadm.NewClient(b.client)
}

func (b *Broker) renewProducer() {
	b.t.Helper()
	b.producer = b.newClient()
	b.t.Cleanup(b.producer.Close)
}

func (b *Broker) newClient(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(b.addr, ",")...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		// Tests use topics and partitions the moment they have made them.
		kgo.MetadataMinAge(retryInterval),
	}, options...)...)
	require.NoError(b.t, err)
	return client
}

// deadline bounds one operation. It is not the test's context, which is already
// cancelled when cleanups run.
func (b *Broker) deadline() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	b.t.Cleanup(cancel)
	return ctx
}

// retry repeats attempt until it succeeds: a real cluster takes a moment to
// spread a change to all its brokers.
func (b *Broker) retry(what string, attempt func(context.Context) error) {
	b.t.Helper()
	ctx := b.deadline()
	for err := attempt(ctx); err != nil; err = attempt(ctx) {
		select {
		case <-ctx.Done():
			require.NoError(b.t, err, what)
		case <-time.After(retryInterval):
		}
	}
}

// uniqueName is valid in Kafka and as a q name, and unused on a shared cluster.
func uniqueName(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:12])
}
