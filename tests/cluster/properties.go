package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// impatient has a node notice in a second or two what takes production a minute.
var impatient = map[string]string{
	"auto.create.topics.enable":                "false",
	"offsets.topic.num.partitions":             "3",
	"transaction.state.log.num.partitions":     "1",
	"group.initial.rebalance.delay.ms":         "0",
	"group.min.session.timeout.ms":             "100",
	"group.consumer.heartbeat.interval.ms":     "200",
	"group.consumer.min.heartbeat.interval.ms": "100",
	"group.consumer.session.timeout.ms":        "10000",
	"group.consumer.min.session.timeout.ms":    "1000",
	"group.coordinator.append.linger.ms":       "0",
	"broker.heartbeat.interval.ms":             "500",
	"broker.session.timeout.ms":                "4000",
	"replica.lag.time.max.ms":                  "10000",
	"log.cleaner.backoff.ms":                   "100",
	"log.cleaner.dedupe.buffer.size":           "8388608",
	"log.index.size.max.bytes":                 "1048576",
	// Tests write messages with old timestamps, which must not age out.
	"log.retention.ms": "-1",
}

const (
	plainListener      = "PLAINTEXT"
	controllerListener = "CONTROLLER"
)

// Rack returns a node's broker.rack. Each has its own.
func Rack(node int) string { return "rack" + strconv.Itoa(node) }

// properties returns the text of a node's server.properties.
func (c *Cluster) properties(n *node) string {
	replicas := min(len(c.nodes), 3)
	all := maps.Clone(impatient)
	for _, key := range []string{
		"default.replication.factor", "offsets.topic.replication.factor", "transaction.state.log.replication.factor",
	} {
		all[key] = strconv.Itoa(replicas)
	}
	all["min.insync.replicas"] = strconv.Itoa(replicas/2 + 1)
	all["transaction.state.log.min.isr"] = all["min.insync.replicas"]

	var voters, listeners, protocols []string
	for _, voter := range c.nodes {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.id, voter.addrs[controllerListener]))
	}
	for name, protocol := range c.protocols {
		listeners = append(listeners, name+"://"+n.addrs[name])
		protocols = append(protocols, name+":"+protocol)
	}
	maps.Copy(all, map[string]string{
		"node.id":                        strconv.Itoa(n.id),
		"broker.rack":                    Rack(n.id),
		"process.roles":                  "broker,controller",
		"log.dirs":                       n.path("data"),
		"controller.quorum.voters":       strings.Join(voters, ","),
		"controller.listener.names":      controllerListener,
		"inter.broker.listener.name":     plainListener,
		"listeners":                      strings.Join(listeners, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
	})
	maps.Copy(all, c.config.Properties)
	return propertiesText(all)
}

func propertiesText(all map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&text, "%s=%s\n", key, all[key])
	}
	return text.String()
}
