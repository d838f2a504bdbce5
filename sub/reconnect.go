package sub

import (
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Clients are what a Subscriber reaches the brokers with.
type Clients struct {
	cluster kafka.Cluster
	group   Group
	member  *retirable
}

func (s *Subscriber) cluster() kafka.Cluster { return s.clients.Load().cluster }

func (s *Subscriber) group() Group { return s.clients.Load().group }

// retirable is a member that stops hearing from a group client once that is replaced.
// A client that cannot log in takes a whole session to close, and revokes only then.
type retirable struct {
	member
	// deciding is held during each of the group's decisions.
	deciding sync.Mutex
}

func (r *retirable) isCurrent() bool {
	clients := r.clients.Load()
	return clients == nil || clients.member == r
}

func (r *retirable) Notify(n kafka.Notice) {
	if r.isCurrent() {
		r.member.Notify(n)
	}
}

func (r *retirable) Assigned(partitions []kafka.Partition) {
	r.deciding.Lock()
	defer r.deciding.Unlock()
	if r.isCurrent() {
		r.member.Assigned(partitions)
	}
}

func (r *retirable) Revoked(partitions []kafka.Partition, lost bool) {
	r.deciding.Lock()
	defer r.deciding.Unlock()
	if r.isCurrent() {
		r.member.Revoked(partitions, lost)
	}
}

// NewClients makes clients for Replace. If they are not used, they must be closed.
func (s *Subscriber) NewClients(config *kafka.Config, cluster kafka.Cluster) (*Clients, error) {
	m := &retirable{member: member{s}}
	group, err := kafka.NewGroup(config, cluster, m)
	if err != nil {
		return nil, err
	}
	return &Clients{cluster, group, m}, nil
}

// Close frees the group's client.
func (c *Clients) Close() { c.group.Close() }

// ClusterID returns the cluster's id, or "" if the subscriber has never reached it.
func (s *Subscriber) ClusterID() string { return s.group().ClusterID() }

// AwaitIdle reports whether there came a moment, within the timeout, with no batch running.
func (s *Subscriber) AwaitIdle() bool {
	var running *Batch
	s.view(func() { running = s.running })
	return running == nil || s.await(s.deadline(), func() bool { return s.running != running })
}

// Replace goes on with other clients. To the partitions it is a rebalance, through which
// they keep their positions. It must not run beside Close.
func (s *Subscriber) Replace(next *Clients) {
	old := s.clients.Load()
	old.member.deciding.Lock()
	var own []kafka.Partition
	s.view(func() { own = names(s.partitions(func(p *partition) bool { return p.grant != notGranted })) })
	if len(own) > 0 {
		old.member.member.Revoked(own, false)
	}
	s.update(func() {
		s.clients.Store(next)
		s.oldMemberIsLeaving = true
		s.whenIdle(s.dropFetcher)
	})
	old.member.deciding.Unlock()
	kafka.Within(min(s.host.Timeout(), 2*time.Second), s.host, old.Close)
	s.update(func() { s.oldMemberIsLeaving, s.needsReconcile = false, true })
}

// dropFetcher has the next reconcile fetch again, with a new fetcher, all that is not accepted.
func (s *Subscriber) dropFetcher() {
	for _, st := range s.streams {
		st.rewind()
	}
	if s.fetcher != nil {
		go kafka.Guard(s.host, s.fetcher.Close)
	}
	s.fetcher = nil
}
