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
	restart         fault = "restart"
	recreate        fault = "recreate"
	stall           fault = "stall"
	killConsumer    fault = "kill"
	refuseCommits   fault = "refuse-commits"
	killBroker      fault = "kill-broker"
	stopBroker      fault = "stop-broker"
	killCoordinator fault = "kill-coordinator"
	stopCoordinator fault = "stop-coordinator"
)

var (
	cleanFaults  = []fault{join, join, join, leave, leave, restart, addPartitions}
	brokerFaults = []fault{killCoordinator, stopBroker, stopCoordinator, killBroker}
)

const (
	keyRefresh    = "topic.metadata.refresh.interval.ms"
	refreshMillis = "1000"
	sessionMillis = "6000"
	// A KIP-848 member cannot know its session's length, and trusts it for 6 s.
	brokerSessionMillis = "8000"
	beatMillis          = "500"
	// A pipeline's outputs linger, so that a kill is all but sure to find some unsent.
	lingerMillis = "200"
	longestPause = 2500 * time.Millisecond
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
	clean bool
	// fromEnd has the consumers start at the end of a backlog.
	fromEnd bool
	// pipeline has their targets publish to another topic.
	pipeline     bool
	longestPause time.Duration
	faults       []fault
}

// scheduleOf makes every fourth seed clean, and recreates the topic in every
// second. Of each five, two start at the end and two are pipelines, one being both.
// A short seed that is not clean both kills the coordinator and stops a broker.
func scheduleOf(seed uint64, short bool, random *rand.Rand) schedule {
	s := schedule{
		protocol: protocols[seed%uint64(len(protocols))], faults: slices.Clone(cleanFaults), longestPause: longestPause,
		clean: seed%4 == 0, fromEnd: seed%5 == 4 || seed%5 == 0, pipeline: seed%5 == 3 || seed%5 == 0,
	}
	if short {
		s.longestPause /= 3
	}
	if seed%2 == 0 {
		s.faults = append(s.faults, recreate)
	}
	switch {
	case s.clean:
		s.faults = append(s.faults, cleanFaults...)
	case short:
		s.faults = append(s.faults, killConsumer, stall, refuseCommits, killCoordinator, stopBroker)
	default:
		s.faults = append(s.faults, killConsumer, killConsumer, stall, refuseCommits, brokerFaults[random.IntN(len(brokerFaults))])
	}
	random.Shuffle(len(s.faults), func(i, j int) { s.faults[i], s.faults[j] = s.faults[j], s.faults[i] })
	return s
}

func (s schedule) String() string {
	return s.protocol.name + either(s.clean, " clean", " rough") + either(s.fromEnd, " from-end", "") +
		either(s.pipeline, " pipeline", "") + either(slices.Contains(s.faults, recreate), " recreated", "")
}

// pause is the wait before a fault. Some are brief, so that rebalances overlap.
func (s schedule) pause(random *rand.Rand) time.Duration {
	if random.IntN(3) == 0 {
		return upTo(random, s.longestPause/10)
	}
	return upTo(random, s.longestPause)
}
