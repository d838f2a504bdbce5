package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// fault is one step of a schedule.
type fault string

const (
	join            fault = "join"
	leave           fault = "close"
	addPartitions   fault = "add-partitions"
	killConsumer    fault = "kill"
	refuseCommits   fault = "refuse-commits"
	killBroker      fault = "kill-broker"
	stopBroker      fault = "stop-broker"
	killCoordinator fault = "kill-coordinator"
	stopCoordinator fault = "stop-coordinator"
)

var (
	cleanFaults  = []fault{join, join, join, leave, leave, leave, addPartitions}
	brokerFaults = []fault{killCoordinator, stopBroker, stopCoordinator, killBroker}
)

const (
	keyRefresh    = "topic.metadata.refresh.interval.ms"
	refreshMillis = "1000"
	sessionMillis = "6000"
	beatMillis    = "500"
	longestPause  = 2500 * time.Millisecond
)

type protocol struct {
	name string
	cfg  map[string]string
}

var protocols = []protocol{
	{"eager", classic("range")},
	{"cooperative", classic("cooperative-sticky")},
	{"KIP-848", map[string]string{"group.protocol": "consumer"}},
}

func classic(assignor string) map[string]string {
	return map[string]string{"partition.assignment.strategy": assignor, "session.timeout.ms": sessionMillis, "heartbeat.interval.ms": beatMillis}
}

// schedule is what a seed does to its group, besides failing targets at random.
type schedule struct {
	protocol protocol
	// clean says that no fault excuses a repeat.
	clean  bool
	faults []fault
}

// scheduleOf makes every fourth seed clean. With everyFault, a seed has each
// kind of fault: it both kills the coordinator and stops a broker.
func scheduleOf(seed uint64, everyFault bool, random *rand.Rand) schedule {
	s := schedule{protocol: protocols[seed%uint64(len(protocols))], clean: seed%4 == 0, faults: slices.Clone(cleanFaults)}
	switch {
	case s.clean:
		s.faults = append(s.faults, cleanFaults...)
	case everyFault:
		s.faults = append(s.faults, killConsumer, refuseCommits, killCoordinator, stopBroker)
	default:
		s.faults = append(s.faults, killConsumer, killConsumer, refuseCommits, brokerFaults[random.IntN(len(brokerFaults))])
	}
	random.Shuffle(len(s.faults), func(i, j int) { s.faults[i], s.faults[j] = s.faults[j], s.faults[i] })
	return s
}

// pause is the wait before a fault. Some are brief, so that rebalances overlap.
func pause(random *rand.Rand) time.Duration {
	if random.IntN(3) == 0 {
		return upTo(random, longestPause/10)
	}
	return upTo(random, longestPause)
}
