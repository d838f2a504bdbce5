package direct

import (
	"slices"
	"strings"

	"github.com/qkafka/qkafka/kafka"
)

// A key that is in none of these lists selects librdkafka's fetcher.
var (
	// translatedKeys are read by Translate, which may still refuse a value.
	translatedKeys = strings.Fields(`
		metadata.broker.list client.id client.rack isolation.level
		fetch.wait.max.ms fetch.error.backoff.ms fetch.min.bytes fetch.max.bytes fetch.message.max.bytes
		receive.message.max.bytes topic.metadata.refresh.interval.ms metadata.max.age.ms
		socket.timeout.ms socket.connection.setup.timeout.ms socket.keepalive.enable socket.nagle.disable
		socket.receive.buffer.bytes socket.send.buffer.bytes broker.address.family connections.max.idle.ms
		reconnect.backoff.ms reconnect.backoff.max.ms
		security.protocol enable.ssl.certificate.verification ssl.endpoint.identification.algorithm
		ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem
		sasl.mechanisms sasl.username sasl.password
		sasl.oauthbearer.method sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.client.id
		sasl.oauthbearer.client.secret sasl.oauthbearer.scope sasl.oauthbearer.extensions https.ca.location https.ca.pem`)

	// fixedKeys have the one value that describes what the direct fetcher does.
	fixedKeys = map[string]string{
		"api.version.request":                           "true",
		"check.crcs":                                    "true",
		"client.dns.lookup":                             "use_all_dns_ips",
		"enable.sasl.oauthbearer.unsecure.jwt":          "false",
		"metadata.recovery.strategy":                    "rebootstrap",
		"sasl.oauthbearer.grant.type":                   "client_credentials",
		"sasl.oauthbearer.metadata.authentication.type": "none",
		"sasl.oauthbearer.sub.claim.name":               "sub",
		"socket.max.fails":                              "1",
		"topic.metadata.refresh.sparse":                 "true",
	}

	// unrelatedKeys concern the group, commits, producing, logging or statistics,
	// which librdkafka keeps, or are ones that librdkafka no longer uses.
	unrelatedKeys = strings.Fields(`
		group.id group.instance.id group.protocol group.protocol.type group.remote.assignor partition.assignment.strategy
		session.timeout.ms heartbeat.interval.ms coordinator.query.interval.ms max.poll.interval.ms max.poll.records
		share.acknowledgement.mode consume.callback.max.messages enable.partition.eof
		auto.offset.reset auto.commit.enable auto.commit.interval.ms enable.auto.commit enable.auto.offset.store
		offset.store.method offset.store.path offset.store.sync.interval.ms
		allow.auto.create.topics topic.metadata.propagation.max.ms message.max.bytes message.copy.max.bytes
		max.in.flight.requests.per.connection retry.backoff.ms retry.backoff.max.ms
		debug log_level log.queue log.thread.name log.connection.close statistics.interval.ms enable.metrics.push
		builtin.features enabled_events enable.random.seed internal.termination.signal
		api.version.fallback.ms broker.version.fallback reconnect.backoff.jitter.ms socket.blocking.max.ms
		topic.metadata.refresh.fast.cnt`)
)

// firstUntranslated returns a key that the direct fetcher would ignore, or "".
func firstUntranslated(config *kafka.Config) string {
	for _, key := range config.ConsumerKeys() {
		if value, fixed := fixedKeys[key]; fixed && config.ConsumerValues(key)[key] == value {
			continue
		}
		if !slices.Contains(translatedKeys, key) && !slices.Contains(unrelatedKeys, key) {
			return key
		}
	}
	return ""
}
