package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	brokerCount  = 3
	offsetsTopic = "__consumer_offsets"
	patience     = time.Minute
	requestLimit = 5 * time.Second
	glance       = 50 * time.Millisecond
)

// admin acts on the cluster through franz-go, so that what it sees does not
// depend on the client under test. A topic's group has the topic's name.
type admin struct {
	*kadm.Client
	seeds kgo.Opt
}

func newAdmin(brokers string) (admin, error) {
	seeds := kgo.SeedBrokers(strings.Split(brokers, ",")...)
	client, err := kgo.NewClient(seeds, kgo.MetadataMinAge(glance))
	return admin{kadm.NewClient(client), seeds}, err
}

func attempt(request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestLimit)
	defer cancel()
	return request(ctx)
}

// persist repeats a request until it succeeds or patience runs out.
func persist(what string, request func(context.Context) error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(4 * glance) {
		err := attempt(request)
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (a admin) createTopic(topic string, partitions int32) error {
	_, err := a.CreateTopic(context.Background(), partitions, brokerCount, map[string]*string{"min.insync.replicas": new("2")}, topic)
	if err != nil {
		return fmt.Errorf("creating %s: %w", topic, err)
	}
	return a.awaitReplicas(topic)
}

func (a admin) addPartitions(topic string, count int) error {
	added, err := a.CreatePartitions(context.Background(), count, topic)
	return errors.Join(err, added.Error())
}

// awaitReplicas waits until the topics could lose any one broker.
func (a admin) awaitReplicas(topics ...string) error {
	return persist("waiting for replicas", func(ctx context.Context) error {
		metadata, err := a.Metadata(ctx, topics...)
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < brokerCount {
				err = fmt.Errorf("%s partition %d has %d in step", p.Topic, p.Partition, len(p.ISR))
			}
		})
		return errors.Join(err, metadata.Topics.Error())
	})
}

func (a admin) coordinator(group string) (node int, err error) {
	err = persist("finding the coordinator", func(ctx context.Context) error {
		found := a.FindGroupCoordinators(ctx, group)[group]
		node = int(found.NodeID)
		return found.Err
	})
	return node, err
}

// refuseCommits makes every commit too large for the topic that stores it.
func (a admin) refuseCommits(refuse bool) error {
	change := kadm.AlterConfig{Op: kadm.DeleteConfig, Name: "max.message.bytes"}
	if refuse {
		change.Op, change.Value = kadm.SetConfig, new("100")
	}
	return persist("setting the largest commit", func(ctx context.Context) error {
		results, err := a.AlterTopicConfigs(ctx, []kadm.AlterConfig{change}, offsetsTopic)
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		return err
	})
}

func (a admin) committed(ctx context.Context, group string) (commits []mark, err error) {
	offsets, err := a.FetchOffsets(ctx, group)
	at := now()
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.At >= 0 {
			commits = append(commits, mark{at, o.Partition, o.At})
		}
	})
	return commits, err
}

// watchCommits samples the group's offsets until stop is closed, and once after.
func (a admin) watchCommits(group string, stop <-chan struct{}) (all []mark) {
	for stopped := false; !stopped; {
		select {
		case <-stop:
			stopped = true
		case <-time.After(glance):
		}
		// A coordinator that is away costs only a sample.
		_ = attempt(func(ctx context.Context) error {
			commits, err := a.committed(ctx, group)
			all = append(all, commits...)
			return err
		})
	}
	return all
}

// awaitCommitted waits until the group has committed at least so many messages.
func (a admin) awaitCommitted(group string, want int64) error {
	return persist("waiting for the group's commits", func(ctx context.Context) error {
		commits, err := a.committed(ctx, group)
		var total int64
		for _, commit := range commits {
			total += commit.Offset
		}
		if err == nil && total < want {
			return fmt.Errorf("%d of %d messages are committed", total, want)
		}
		return err
	})
}

// awaitProgress waits until the group has committed, in every partition, past
// where the topic ends now.
func (a admin) awaitProgress(topic string) error {
	ends, err := a.ends(topic)
	if err != nil {
		return err
	}
	return persist("waiting for a new commit in every partition", func(ctx context.Context) error {
		commits, err := a.committed(ctx, topic)
		for _, commit := range commits {
			if commit.Offset > ends[commit.Partition] {
				delete(ends, commit.Partition)
			}
		}
		if err == nil && len(ends) > 0 {
			return fmt.Errorf("these partitions have not passed these offsets: %v", ends)
		}
		return err
	})
}

func (a admin) ends(topic string) (map[int32]int64, error) {
	ends := map[int32]int64{}
	return ends, persist("finding where "+topic+" ends", func(ctx context.Context) error {
		listed, err := a.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, listed.Error()); err != nil {
			return err
		}
		listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		return nil
	})
}

// deleteTopic returns once Kafka has dropped the group's offsets too, so that
// none is taken for a commit in the next log.
func (a admin) deleteTopic(topic string) error {
	if _, err := a.DeleteTopic(context.Background(), topic); err != nil {
		return fmt.Errorf("deleting %s: %w", topic, err)
	}
	return persist("waiting for the group's offsets to go", func(ctx context.Context) error {
		commits, err := a.committed(ctx, topic)
		if len(commits) > 0 {
			return fmt.Errorf("%d are left", len(commits))
		}
		return err
	})
}

// readOutputs reads all of a pipeline's output topic, which has one partition.
func (a admin) readOutputs(topic string) (outputs []run, err error) {
	ends, err := a.ends(topic)
	if err != nil {
		return nil, err
	}
	reader, err := kgo.NewClient(a.seeds, kgo.ConsumeTopics(topic))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for int64(len(outputs)) < ends[0] {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return outputs, fmt.Errorf("reading %s: %w", topic, err)
		}
		for _, record := range fetches.Records() {
			var r run
			if err := json.Unmarshal(record.Value, &r); err != nil {
				return outputs, fmt.Errorf("%s offset %d: %w", topic, record.Offset, err)
			}
			outputs = append(outputs, r)
		}
	}
	return outputs, nil
}
