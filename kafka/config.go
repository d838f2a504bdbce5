package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/token"
)

const (
	keyBrokers       = "metadata.broker.list"
	keyGroup         = "group.id"
	keyTransactional = "transactional.id"
	keyReset         = "auto.offset.reset"
	keyRefresh       = "topic.metadata.refresh.interval.ms"
	// KeyFetcher is a key of ours in cfg, and envFetcher is its default.
	KeyFetcher = "qkafka.fetcher"
	envFetcher = "QKAFKA_FETCHER"
)

// The values of KeyFetcher.
const (
	FetcherDirect     = "direct"
	FetcherLibrdkafka = "librdkafka"
)

// Reset says where a partition with no committed offset starts.
type Reset int

// The values of auto.offset.reset.
const (
	ResetEarliest Reset = iota
	ResetLatest
	ResetError
)

// Config is a checked cfg. It may hold secrets, so it is never printed.
type Config struct {
	user settings

	Brokers, Group string
	Reset          Reset
	// Fetcher is the fetcher that is forced, if any, and ForcedBy is the key or
	// environment variable that names it.
	Fetcher, ForcedBy string
	// MaxPoll is how long a member may go without polling.
	MaxPoll time.Duration
	// Lease is how long a member's partitions are sure to stay its own after the
	// coordinator has confirmed it.
	Lease time.Duration
	// Refresh is how often to look for new topics and partitions.
	Refresh time.Duration
	// The producer's limits: on one message, and on all that are queued.
	MessageBytes, QueueMessages, QueueBytes int64
	// HasTransactions says that cfg has a transactional.id, and TransactionTimeout is how long one may last.
	HasTransactions    bool
	TransactionTimeout time.Duration
	// TokenFile is nil unless cfg names one. lacksTokens says that OAUTHBEARER has no source at all.
	TokenFile   *token.File
	lacksTokens bool
	// forTransactions says that the producer is the one with that id.
	forTransactions bool
	// sticky is how long keyless messages keep to one random partition, or 0 if they do not.
	sticky time.Duration
	// consumerFaults is shared by the consumers, which all meet the same outage.
	consumerFaults *Repeats
}

// ConsumerDefaults are the fetch settings that differ from librdkafka's unless
// cfg says otherwise.
var ConsumerDefaults = map[string]string{
	// A full prefetch queue would otherwise stop fetching for a second.
	"fetch.queue.backoff.ms":     "2",
	"queued.min.messages":        "50000",
	"queued.max.messages.kbytes": "16384",
	// A partition that is started or resumed waits behind the open fetch.
	"fetch.wait.max.ms": "100",
	keyRefresh:          "5000",
}

// NewConfig checks librdkafka keys and values. It connects to nothing.
func NewConfig(cfg map[string]string) (*Config, error) {
	if err := checkVersion(); err != nil {
		return nil, err
	}
	c := &Config{user: settings{}, consumerFaults: &Repeats{}}
	if err := c.readFetcher(cfg); err != nil {
		return nil, err
	}
	for _, given := range slices.Sorted(maps.Keys(cfg)) {
		if given == KeyFetcher || given == keyTokenFile {
			continue
		}
		key, value := CanonicalKey(given), cfg[given]
		if earlier, twice := c.user[key]; twice && earlier != value {
			return nil, fmt.Errorf("cfg %s: given twice, under two names, with different values", given)
		}
		if err := checkSetting(given, value); err != nil {
			return nil, err
		}
		c.user[key] = value
	}
	if err := errors.Join(c.consumerSettings(forGroup).try(consumerRole), c.readLimits()); err != nil {
		return nil, err
	}
	if err := c.readTokenSource(cfg[keyTokenFile]); err != nil {
		return nil, err
	}
	return c, c.ForTransactions().producerSettings().try(producerRole)
}

func (c *Config) readFetcher(cfg map[string]string) error {
	c.Fetcher, c.ForcedBy = cfg[KeyFetcher], KeyFetcher
	if c.Fetcher == "" {
		c.Fetcher, c.ForcedBy = getenv(envFetcher), envFetcher
	}
	if c.Fetcher != "" && c.Fetcher != FetcherDirect && c.Fetcher != FetcherLibrdkafka {
		return fmt.Errorf("cfg %s: want %s or %s", c.ForcedBy, FetcherDirect, FetcherLibrdkafka)
	}
	return nil
}

// CanonicalKey returns the one spelling of a key, so that a default or a forced value
// cannot be set beside it under another.
func CanonicalKey(key string) string {
	if _, listed := properties()[key]; !listed {
		key = strings.TrimPrefix(key, "topic.") // as librdkafka allows on a topic's keys
	}
	return cmp.Or(properties()[key].aliasOf, key)
}

func checkSetting(key, value string) error {
	if strings.ContainsRune(key+value, 0) {
		return fmt.Errorf("cfg %q: holds a NUL", option.Redacted(key))
	}
	effective, err := settings{key: value}.effective(key)
	if err != nil {
		return err
	}
	switch key {
	case "enable.auto.commit", "enable.auto.offset.store":
		if effective[key] == "true" {
			return fmt.Errorf("cfg %s: would commit rows that no target has taken; use the sub option commit", key)
		}
	case "delivery.report.only.error":
		if effective[key] == "true" {
			return fmt.Errorf("cfg %s: every delivery report is needed to know what was delivered", key)
		}
	case keyBrokers, "bootstrap.servers":
		return checkBrokers(key, value)
	}
	return nil
}

// limitKeys are those that Config's fields are read from.
var limitKeys = []string{keyReset, keyRefresh, "max.poll.interval.ms", "session.timeout.ms", "group.protocol", "message.max.bytes",
	"queue.buffering.max.messages", "queue.buffering.max.kbytes", "partitioner", "sticky.partitioning.linger.ms", "transaction.timeout.ms"}

func (c *Config) withDefaults() settings {
	all := settings(maps.Clone(ConsumerDefaults))
	all[keyReset] = "earliest"
	maps.Copy(all, c.user)
	return all
}

func (c *Config) readLimits() error {
	values, err := c.withDefaults().effective(limitKeys...)
	number := func(key string) int64 {
		n, _ := strconv.ParseInt(values[key], 10, 64)
		return n
	}
	c.Brokers, c.Group = c.user[keyBrokers], c.user[keyGroup]
	c.Reset = map[string]Reset{"largest": ResetLatest, "error": ResetError}[values[keyReset]]
	c.MaxPoll = time.Duration(number("max.poll.interval.ms")) * time.Millisecond
	// The last heartbeat may be older than the confirmation, so only half the session is counted on.
	c.Lease = time.Duration(number("session.timeout.ms")) * time.Millisecond / 2
	if values["group.protocol"] == "consumer" {
		c.Lease = 6 * time.Second // the session is the broker's to choose, and 45 s unless it is changed
	}
	c.Refresh = time.Duration(number(keyRefresh)) * time.Millisecond
	if c.Refresh <= 0 {
		c.Refresh = time.Hour
	}
	if strings.HasSuffix(values["partitioner"], "random") {
		c.sticky = time.Duration(number("sticky.partitioning.linger.ms")) * time.Millisecond
	}
	c.HasTransactions = c.user[keyTransactional] != ""
	c.TransactionTimeout = time.Duration(number("transaction.timeout.ms")) * time.Millisecond
	c.MessageBytes = number("message.max.bytes")
	c.QueueBytes = number("queue.buffering.max.kbytes") << 10
	c.QueueMessages = number("queue.buffering.max.messages")
	if c.QueueMessages == 0 {
		c.QueueMessages = 1 << 62
	}
	return err
}

// settingsFor returns cfg without the other role's keys, over defaults.
func (c *Config) settingsFor(r role, defaults map[string]string) settings {
	// A new client waits half of this between its first connections.
	s := settings{"reconnect.backoff.ms": "20"}
	// Errors reach errcb, so librdkafka need not print them too.
	if c.user["debug"] == "" {
		s["log_level"] = "2"
	}
	maps.Copy(s, defaults)
	for key, value := range c.user {
		if only := properties()[key].only; only == "" || only == r {
			s[key] = value
		}
	}
	return s
}

func (c *Config) consumerSettings(use consumerUse) settings {
	s := c.settingsFor(consumerRole, ConsumerDefaults)
	s["enable.auto.commit"], s["enable.auto.offset.store"] = "false", "false"
	s["enable.partition.eof"] = "true"
	// Every partition is started at an offset of our choosing, so librdkafka
	// resets only when that offset is gone, and must then skip nothing more.
	s[keyReset] = "earliest"
	if s[keyGroup] == "" {
		// librdkafka assigns nothing without one. It is never joined or committed to.
		s[keyGroup] = "qkafka-no-group"
	}
	if use == forGroup && c.HasTransactions {
		// librdkafka then waits for the offsets that an open transaction holds.
		s["isolation.level"] = "read_committed"
	}
	if use != forGroup {
		delete(s, "group.instance.id")
		// librdkafka unpacks a whole response whatever its queue holds, so only a small
		// response bounds the memory of a compressed topic. It allows none below this.
		if s["fetch.max.bytes"] == "" && s["fetch.message.max.bytes"] == "" && s["fetch.min.bytes"] == "" {
			s["fetch.max.bytes"] = strconv.FormatInt(c.MessageBytes, 10)
		}
	}
	if use == forRead {
		delete(s, "statistics.interval.ms")
		s["allow.auto.create.topics"] = "false"
		// A read asks only for what is already there.
		s["fetch.wait.max.ms"], s["fetch.min.bytes"] = "1", "1"
	}
	return s
}

func (c *Config) producerSettings() settings {
	s := c.settingsFor(producerRole, nil)
	if !c.forTransactions {
		delete(s, keyTransactional)
	}
	if _, chosen := s["enable.idempotence"]; !chosen && !c.excludesIdempotence() {
		s["enable.idempotence"] = "true"
	}
	return s
}

// ForTransactions returns the cfg of the producer that has the transactional.id.
// Others go without it, or they would fence that one.
func (c *Config) ForTransactions() *Config {
	transactional := *c
	transactional.forTransactions = c.HasTransactions
	return &transactional
}

// CheckAge refuses a transaction that has been open for longer than cfg allows.
func (c *Config) CheckAge(txn *Transaction) error {
	if !txn.Began.IsZero() && time.Since(txn.Began) > c.TransactionTimeout {
		return fmt.Errorf("the transaction is aborted, as it was open for longer than transaction.timeout.ms, %d: %w", c.TransactionTimeout.Milliseconds(), ErrTimedOut)
	}
	return nil
}

// ForLargeMessages returns the cfg of a producer that leaves it to the broker to
// refuse a message for its size. The broker judges a batch as it is sent, so each
// message goes alone, and compressed.
func (c *Config) ForLargeMessages() *Config {
	const mostBytes = 1_000_000_000 // that librdkafka allows
	large := *c
	large.MessageBytes, large.QueueBytes = mostBytes, 2*mostBytes>>10<<10
	large.user = maps.Clone(c.user)
	maps.Copy(large.user, settings{
		"message.max.bytes": strconv.Itoa(mostBytes), "queue.buffering.max.kbytes": strconv.FormatInt(large.QueueBytes>>10, 10),
		"batch.num.messages": "1", "max.in.flight.requests.per.connection": "1",
		"enable.gapless.guarantee": "false", "statistics.interval.ms": "0",
	})
	if codec := c.user["compression.codec"]; codec == "" || codec == "none" {
		large.user["compression.codec"] = "gzip"
	}
	return &large
}

func (c *Config) excludesIdempotence() bool {
	inFlight, _ := strconv.Atoi(c.user["max.in.flight.requests.per.connection"])
	acks, given := c.user["request.required.acks"]
	return inFlight > 5 || given && acks != "-1" && !strings.EqualFold(acks, "all") ||
		c.user["message.send.max.retries"] == "0" || c.user["queuing.strategy"] == "lifo"
}

// NeedBrokers refuses a cfg that no client could connect with.
func (c *Config) NeedBrokers() error {
	if c.Brokers == "" {
		return errors.New("cfg names no broker: set bootstrap.servers or metadata.broker.list")
	}
	if c.lacksTokens {
		return errNoTokens
	}
	return nil
}

// ConsumerKeys returns the keys in cfg that a consumer reads, in order, each
// under its canonical name.
func (c *Config) ConsumerKeys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.user)), func(key string) bool { return !isConsumerKey(key) })
}

// ConsumerValues returns what a consumer uses for each key that is not a secret: the
// value in cfg as librdkafka spells it, or else the default.
func (c *Config) ConsumerValues(keys ...string) map[string]string {
	values, _ := c.consumerSettings(forGroup).effective(keys...) // NewConfig has checked them
	return values
}

// Given returns a canonical key's value as cfg has it, or "". It may be a secret.
func (c *Config) Given(key string) string { return c.user[key] }
