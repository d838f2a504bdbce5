package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
)

// connection is the flags that say how to reach Kafka.
type connection struct {
	brokers, group, properties string
	pairs                      []string
	timeout                    time.Duration
	defaults                   map[string]string // cfg that the subcommand sets, which -F and -X override
}

func addConnectionFlags(cmd *cobra.Command) *connection {
	c, flags := &connection{}, cmd.Flags()
	flags.StringVarP(&c.brokers, "brokers", "b", "", "brokers, as `host:port`,...")
	flags.StringArrayVarP(&c.pairs, "set", "X", nil, "a librdkafka or Schema Registry `key=value`; may be repeated")
	flags.StringVarP(&c.properties, "properties", "F", "", "a `file` of key=value lines, which -X overrides")
	flags.DurationVar(&c.timeout, "timeout", handle.DefaultTimeout, "how long to wait for a broker that makes no progress")
	return c
}

func (c *connection) addGroupFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&c.group, "group", "G", "", "the consumer group's `name`")
}

func (c *connection) open() (*handle.Alias, error) {
	cfg, err := c.cfg()
	if err != nil {
		return nil, err
	}
	alias, err := handle.New("qkafka", cfg)
	if err == nil {
		alias.SetTimeout(c.timeout)
	}
	return alias, err
}

func (c *connection) cfg() (map[string]string, error) {
	cfg := map[string]string{}
	put := func(key, value string) { cfg[handle.CanonicalKey(key)] = value }
	for key, value := range c.defaults {
		put(key, value)
	}
	// Errors never quote a line, which could hold a password.
	if c.properties != "" {
		text, err := readText(c.properties, maxSettingsBytes)
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			key, value, ok := cutPair(line)
			if !ok {
				return nil, fmt.Errorf("%s line %d: want key=value, in UTF-8, one to a line (%s)", c.properties, i+1, pemHint)
			}
			if err := handle.RefuseJavaKey(key); err != nil {
				return nil, fmt.Errorf("%s line %d: %w", c.properties, i+1, err)
			}
			if _, known := cfg[key]; !known && !handle.IsKey(key) {
				return nil, fmt.Errorf("%s line %d: %w (%s)", c.properties, i+1, errNoSuchKey, pemHint)
			}
			put(key, value)
		}
	}
	for _, pair := range c.pairs {
		key, value, ok := cutPair(pair)
		if !ok {
			return nil, errors.New("-X takes key=value")
		}
		put(key, value)
	}
	if c.brokers != "" {
		put("bootstrap.servers", c.brokers)
	}
	if c.group != "" {
		put("group.id", c.group)
	}
	brokers, given := cfg[handle.CanonicalKey("bootstrap.servers")]
	if !given {
		return nil, errors.New("no broker is named: give -b HOST:PORT, or set QKAFKA_BROKERS")
	}
	if strings.ContainsAny(brokers, `"'`) {
		return nil, errors.New("bootstrap.servers: write the value without quotes")
	}
	return cfg, nil
}

const pemHint = "a value cannot go on to the next line: name a PEM's file in ssl.key.location or the like"

var errNoSuchKey = errors.New("neither librdkafka nor the schema registry has that key")

func cutPair(pair string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(pair, "=")
	key = strings.TrimSpace(key)
	return key, strings.TrimSpace(value), ok && !strings.ContainsAny(key, " \t:\x00")
}
