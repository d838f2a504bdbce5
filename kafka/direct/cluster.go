// Package direct fetches record batches straight from the brokers, with no copy and
// no object for each message. franz-go keeps the connections, TLS, SASL and API
// versions; this package sends the requests and does the rest of a consumer's work.
package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
)

// cluster is the kafka.Cluster that franz-go serves.
type cluster struct {
	settings *Settings
	client   *kgo.Client
	// ctx ends at Close.
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	topics map[string]*topic
	// retired has the time until which a deleted topic's id is put down to a broker that lags.
	// It is not for ever, since the answer that seemed newer may have been the one that lagged.
	retired map[topicID]time.Time
	// lent says that a fetcher is using client's fetch connections.
	lent bool
}

type topicID = [16]byte

// topic is the latest metadata of a topic. It does not change once it is in cluster.topics.
type topic struct {
	kafka.Topic
	id topicID
	// epochs has the leader epoch of each partition.
	epochs []int32
}

// NewCluster returns a cluster that connects when it is first asked something.
func NewCluster(settings *Settings) (kafka.Cluster, error) {
	client, err := newClient(settings)
	if err != nil {
		return nil, err
	}
	c := &cluster{settings: settings, client: client, topics: map[string]*topic{}, retired: map[topicID]time.Time{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

func newClient(settings *Settings) (*kgo.Client, error) {
	// Requests are tried again here, where the deadline and the last error are known.
	client, err := kgo.NewClient(slices.Concat(settings.Client, []kgo.Opt{kgo.RequestRetries(0), kgo.DisableClientMetrics()})...)
	if err != nil {
		return nil, fmt.Errorf("cfg: %w", err)
	}
	return client, nil
}

func (c *cluster) Close() {
	c.cancel()
	c.client.Close()
}

// retry repeats a request until it succeeds, fails in a way that time will not mend, or the deadline comes.
func (c *cluster) retry(deadline time.Time, request func(context.Context) error) error {
	const firstWait, longestWait = 10 * time.Millisecond, 250 * time.Millisecond
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	var cause error
	// A broker that takes the connection and never answers must leave time for another.
	for wait, patience := firstWait, 2*time.Second; ; wait, patience = min(2*wait, longestWait), patience+patience/2 {
		attempt, stop := context.WithTimeout(ctx, patience)
		err := request(attempt)
		stop()
		if err == nil || !isTransient(err) {
			return err
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			cause = err
		}
		select {
		case <-ctx.Done():
			return noAnswer(cause)
		case <-time.After(wait):
		}
	}
}

func noAnswer(cause error) error {
	if cause == nil {
		return fmt.Errorf("no answer from the broker: %w", kafka.ErrTimedOut)
	}
	return fmt.Errorf("no answer from the broker: %w (%w)", kafka.ErrTimedOut, cause)
}

func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable
	}
	return !errors.Is(err, kgo.ErrClientClosed) && !errors.Is(err, kafka.ErrNoTopic)
}

func (c *cluster) TopicNames(deadline time.Time) (names []string, err error) {
	err = c.retry(deadline, func(ctx context.Context) error {
		topics, err := c.metadata(ctx, c.client, nil)
		for name := range topics {
			names = append(names, name)
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

func (c *cluster) Describe(names []string, deadline time.Time) (described []kafka.Topic, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	var topics map[string]*topic
	err = c.retry(deadline, func(ctx context.Context) (err error) {
		topics, err = c.metadata(ctx, c.client, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		described = append(described, topics[name].Topic)
	}
	return described, nil
}

// metadata asks about the named topics, or all of them given nil. Every name has an entry in the result.
func (c *cluster) metadata(ctx context.Context, client *kgo.Client, names []string) (map[string]*topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	topics := map[string]*topic{}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		topics[name] = &topic{Topic: kafka.Topic{Name: name, Err: fmt.Errorf("%s: %w", name, kafka.ErrNoTopic)}}
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for i := range response.Topics {
		if answer := &response.Topics[i]; answer.Topic != nil {
			topics[*answer.Topic] = c.remember(topicFrom(answer))
		}
	}
	return topics, nil
}

func topicFrom(answer *kmsg.MetadataResponseTopic) *topic {
	t := &topic{Topic: kafka.Topic{Name: *answer.Topic}}
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = kafka.ErrNoTopic
		}
		t.Err = fmt.Errorf("%s: %w", t.Name, err)
		return t
	}
	t.id, t.ID = answer.TopicID, kafka.TopicIDText(answer.TopicID)
	slices.SortFunc(answer.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	for _, p := range answer.Partitions {
		t.Replicas, t.epochs = append(t.Replicas, kafka.Replicas{Leader: p.Leader, All: p.Replicas}), append(t.epochs, p.LeaderEpoch)
	}
	return t
}

// longestLag is how far behind the others a broker's metadata is taken to be, at most.
const longestLag = 30 * time.Second

// remember keeps an answer, but for what an earlier one shows to be out of date.
func (c *cluster) remember(t *topic) *topic {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.topics[t.Name]
	switch {
	case t.Err != nil:
		return t
	case last == nil:
	case t.id != topicID{} && time.Now().Before(c.retired[t.id]):
		return last
	case last.id != t.id:
		c.retired[last.id] = time.Now().Add(longestLag)
	case t.id != topicID{}: // without ids, a lower epoch may be that of a new topic
		for i := range min(len(t.epochs), len(last.epochs)) {
			if t.epochs[i] < last.epochs[i] {
				t.Replicas[i], t.epochs[i] = last.Replicas[i], last.epochs[i]
			}
		}
	}
	c.topics[t.Name] = t
	return t
}

// cached returns a topic's last metadata, or nil.
func (c *cluster) cached(name string) *topic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[name]
}

// leaderOf returns a partition's leader, or -1. t may be nil.
func (t *topic) leaderOf(partition int32) int32 {
	if t == nil || int(partition) >= len(t.Replicas) {
		return -1
	}
	return t.Replicas[partition].Leader
}
