package direct

import (
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/kafka"
)

// Settings is cfg as the direct fetcher takes it.
type Settings struct {
	// Client has the seeds, TLS, SASL, client.id, the timeouts and the largest response.
	Client []kgo.Opt

	MaxWait, ErrorBackoff, Refresh time.Duration
	MinBytes, MaxBytes             int32
	// PartitionBytes is 0 unless cfg sets it.
	PartitionBytes int32
	ReadCommitted  bool
	Rack           string
}

// Translate returns cfg's settings, or else the key that only librdkafka's fetcher honours.
func Translate(config *kafka.Config) (settings *Settings, untranslated string) {
	for _, key := range config.ConsumerKeys() {
		if strings.HasPrefix(key, "s") && key != "session.timeout.ms" && key != "statistics.interval.ms" {
			return nil, key
		}
	}
	values := config.ConsumerValues("client.id", "client.rack", "fetch.wait.max.ms", "fetch.error.backoff.ms", "fetch.min.bytes",
		"fetch.max.bytes", "isolation.level")
	number := func(text string) int32 {
		n, _ := strconv.ParseInt(text, 10, 32)
		return int32(n)
	}
	return &Settings{
		Client:         []kgo.Opt{kgo.SeedBrokers(strings.Split(config.Brokers, ",")...), kgo.ClientID(values["client.id"])},
		MaxWait:        time.Duration(number(values["fetch.wait.max.ms"])) * time.Millisecond,
		ErrorBackoff:   time.Duration(number(values["fetch.error.backoff.ms"])) * time.Millisecond,
		Refresh:        config.Refresh,
		MinBytes:       number(values["fetch.min.bytes"]),
		MaxBytes:       number(values["fetch.max.bytes"]),
		PartitionBytes: number(config.Given("fetch.message.max.bytes")),
		ReadCommitted:  values["isolation.level"] == "read_committed",
		Rack:           values["client.rack"],
	}, ""
}
