package kafka

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A classic group's leader assigns by what the coordinator knows of the topics. If that
// broker has not yet heard of a new topic or partition, nobody is given it, and librdkafka
// never joins again. So each member checks an assignment, and joins again if it falls short.

// checkDelay lets the brokers' metadata catch up, and a second round of a cooperative rebalance begin.
const checkDelay = 2 * time.Second

func (g *Group) startCheck() {
	ctx, cancel := context.WithCancel(context.Background())
	g.stopCheck = cancel
	go Guard(g.member, func() {
		// Twice, since the leader may be about to rebalance for a partition that is new.
		for shortfalls := 0; shortfalls < 2; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(checkDelay):
			}
			switch g.checkAssignment(time.Now().Add(checkDelay)) {
			case assignmentWhole:
				return
			case assignmentShort:
				shortfalls++
			case assignmentUnknown:
			}
		}
		if ctx.Err() == nil {
			g.mustRejoin.Store(true)
		}
	})
}

type assignmentVerdict int

const (
	assignmentUnknown assignmentVerdict = iota
	assignmentWhole
	assignmentShort
)

func (g *Group) checkAssignment(deadline time.Time) assignmentVerdict {
	group, err := g.cluster.DescribeGroup(g.name, deadline)
	switch {
	case errors.Is(err, ErrGroupHidden), err == nil && !group.IsClassic:
		return assignmentWhole
	case err != nil || group.State != "Stable":
		return assignmentUnknown
	}
	g.mu.Lock()
	names := g.topics
	g.mu.Unlock()
	topics, err := g.cluster.Describe(names, deadline)
	if err != nil {
		return assignmentUnknown
	}
	assigned := map[Partition]bool{}
	for _, member := range group.Members {
		for _, p := range member.Partitions {
			assigned[p] = true
		}
	}
	for _, topic := range topics {
		if slices.ContainsFunc(topic.Partitions(), func(p Partition) bool { return !assigned[p] }) {
			return assignmentShort
		}
	}
	return assignmentWhole
}
