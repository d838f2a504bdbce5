// Package devbroker runs an in-memory Kafka broker for demos and tests. It
// listens on loopback only, and what it holds is gone when it closes.
package devbroker

import (
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Config describes a broker. The zero value has no topics and picks a free port.
type Config struct {
	// Port is the loopback port to listen on, or 0 for any free one.
	Port int
	// Topics exist from the start.
	Topics []Topic
	// AutoCreate gives an unknown topic one partition when a producer asks for it.
	AutoCreate bool
}

// Broker is a running one-node cluster. The embedded methods inject faults and
// Close it.
type Broker struct {
	*kfake.Cluster
	addr string
}

// Start returns once the broker accepts connections and its topics exist.
func Start(cfg Config) (*Broker, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cluster, err := kfake.NewCluster(cfg.options()...)
	if err != nil {
		return nil, fmt.Errorf("start the broker: %w", err)
	}
	cluster.ControlKey(int16(kmsg.Fetch), shareFetchLimit)
	return &Broker{Cluster: cluster, addr: cluster.ListenAddrs()[0]}, nil
}

// Addr is the value for bootstrap.servers, such as 127.0.0.1:9092.
func (b *Broker) Addr() string { return b.addr }

func (cfg Config) check() error {
	if cfg.Port < 0 || cfg.Port > math.MaxUint16 {
		return fmt.Errorf("port %d: want 0 to %d", cfg.Port, math.MaxUint16)
	}
	seen := make(map[string]bool)
	for _, topic := range cfg.Topics {
		if err := topic.check(); err != nil {
			return err
		}
		if seen[topic.Name] {
			return fmt.Errorf("topic %q: given twice", topic.Name)
		}
		seen[topic.Name] = true
	}
	return nil
}

func (cfg Config) options() []kfake.Opt {
	options := []kfake.Opt{
		kfake.Ports(cfg.Port),
		kfake.DefaultNumPartitions(1),
		kfake.MaxVersions(versionsWithoutTelemetry()),
		// Tests of eviction should not have to wait out Kafka's 6 s minimum.
		kfake.GroupMinSessionTimeout(0),
		// KIP-848 members learn of a rebalance by heartbeat, by default every 5 s. One
		// that closes during its join never leaves, and holds its partitions until its session times out.
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "100", "group.consumer.session.timeout.ms": "15000"}),
	}
	if cfg.AutoCreate {
		options = append(options, kfake.AllowAutoTopicCreation())
	}
	for _, topic := range cfg.Topics {
		options = append(options, kfake.SeedTopics(int32(topic.Partitions), topic.Name))
	}
	return options
}

// versionsWithoutTelemetry leaves client telemetry off, as Kafka does by default.
// If it is offered, every librdkafka client logs a line to its host's stderr.
func versionsWithoutTelemetry() *kversion.Versions {
	const unsupported = -1
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.GetTelemetrySubscriptions.Int16(), unsupported)
	versions.SetMaxKeyVersion(kmsg.PushTelemetry.Int16(), unsupported)
	return versions
}
