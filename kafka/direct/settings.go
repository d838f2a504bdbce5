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

// cfg reads librdkafka's keys.
type cfg struct {
	*kafka.Config
	// values has librdkafka's defaults and spellings. It cuts long text short, so use Given for that.
	values map[string]string
}

func (c cfg) number(key string) int32 {
	n, _ := strconv.ParseInt(c.values[key], 10, 32) // librdkafka wrote it
	return int32(n)
}

func (c cfg) millis(key string) time.Duration { return time.Duration(c.number(key)) * time.Millisecond }

func (c cfg) isOn(key string) bool { return c.values[key] == "true" }

// Translate returns cfg's settings, or else the key that only librdkafka's fetcher honours.
func Translate(config *kafka.Config) (settings *Settings, untranslated string) {
	if key := firstUntranslated(config); key != "" {
		return nil, key
	}
	c := cfg{config, config.ConsumerValues(translatedKeys...)}
	client, untranslated := c.clientOptions()
	if untranslated != "" {
		return nil, untranslated
	}
	settings = &Settings{
		Client:        client,
		MaxWait:       c.millis("fetch.wait.max.ms"),
		ErrorBackoff:  c.millis("fetch.error.backoff.ms"),
		Refresh:       min(c.Refresh, c.millis("metadata.max.age.ms")),
		MinBytes:      c.number("fetch.min.bytes"),
		MaxBytes:      c.fetchBytes(),
		ReadCommitted: c.values["isolation.level"] == "read_committed",
		Rack:          c.Given("client.rack"),
	}
	if c.Given("fetch.message.max.bytes") != "" {
		settings.PartitionBytes = c.number("fetch.message.max.bytes")
	}
	return settings, ""
}

// responseOverhead is what librdkafka allows a response beyond fetch.max.bytes.
const responseOverhead = 512

func (c cfg) responseBytes() int32 {
	const most = 1 << 30 // that kgo allows
	size := c.number("receive.message.max.bytes")
	if c.Given("receive.message.max.bytes") == "" {
		size = max(size, c.number("fetch.max.bytes")+responseOverhead)
	}
	return min(max(size, 1<<10), most)
}

func (c cfg) fetchBytes() int32 {
	return min(c.number("fetch.max.bytes"), c.responseBytes()-responseOverhead)
}

func (c cfg) clientOptions() (options []kgo.Opt, untranslated string) {
	seeds, ok := c.seeds()
	if !ok {
		return nil, "metadata.broker.list"
	}
	if len(c.values["client.id"]) > 256 { // kgo's limit
		return nil, "client.id"
	}
	dialer, untranslated := c.dialer()
	if untranslated != "" {
		return nil, untranslated
	}
	options = []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID(c.values["client.id"]), kgo.Dialer(dialer.dial),
		kgo.BrokerMaxReadBytes(c.responseBytes()), kgo.FetchMaxBytes(c.fetchBytes()),
		kgo.RequestTimeoutOverhead(withinKgoLimits(c.millis("socket.timeout.ms"))),
	}
	if idle := c.millis("connections.max.idle.ms"); idle > 0 {
		options = append(options, kgo.ConnIdleTimeout(withinKgoLimits(idle)))
	}
	if !strings.HasPrefix(c.values["security.protocol"], "sasl") {
		return options, ""
	}
	mechanism, untranslated := c.mechanism()
	return append(options, kgo.SASL(mechanism)), untranslated
}

func withinKgoLimits(timeout time.Duration) time.Duration {
	return min(max(timeout, 100*time.Millisecond), 15*time.Minute)
}

// seeds reads the broker list, in which an address may start with its protocol.
func (c cfg) seeds() (seeds []string, ok bool) {
	for address := range strings.FieldsSeq(strings.ReplaceAll(c.Brokers, ",", " ")) {
		if protocol, rest, found := strings.Cut(address, "://"); found {
			if !strings.EqualFold(protocol, c.values["security.protocol"]) {
				return nil, false
			}
			address, _, _ = strings.Cut(rest, "/")
		}
		if address == "" || address[0] == ':' && strings.Count(address, ":") == 1 {
			address = "localhost" + address
		}
		seeds = append(seeds, address)
	}
	return seeds, len(seeds) == 0 || kgo.ValidateOpts(kgo.SeedBrokers(seeds...)) == nil
}
