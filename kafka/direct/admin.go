package direct

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qkafka/qkafka/kafka"
)

func (c *cluster) GroupNames(deadline time.Time) (names []string, err error) {
	err = c.retry(deadline, func(ctx context.Context) error {
		groups, err := kadm.NewClient(c.client).ListGroups(ctx)
		names = groups.Groups()
		return err
	})
	return names, err
}

func (c *cluster) GroupOffsets(group string, deadline time.Time) (kafka.Cursors, error) {
	var offsets kadm.OffsetResponses
	err := c.retry(deadline, func(ctx context.Context) (err error) {
		offsets, err = kadm.NewClient(c.client).FetchOffsets(ctx, group)
		return errors.Join(err, offsets.Error())
	})
	switch {
	case errors.Is(err, kerr.GroupIDNotFound):
		err = nil
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		err = fmt.Errorf("%w: %w", kafka.ErrGroupHidden, err)
	}
	cursors := kafka.Cursors{}
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			cursors[kafka.Partition{Topic: o.Topic, ID: o.Partition}] = kafka.StoredCursor(o.At, &o.Metadata)
		}
	})
	return cursors, err
}

func (c *cluster) CreateTopic(topic kafka.NewTopic, deadline time.Time) error {
	configs := map[string]*string{}
	for key, value := range topic.Configs {
		configs[key] = &value
	}
	return c.change(deadline, func(ctx context.Context) (string, error) {
		response, err := kadm.NewClient(c.client).CreateTopic(ctx, topic.Partitions, topic.Replicas, configs, topic.Name)
		return response.ErrMessage, err
	})
}

func (c *cluster) DeleteTopic(name string, deadline time.Time) error {
	return c.change(deadline, func(ctx context.Context) (string, error) {
		response, err := kadm.NewClient(c.client).DeleteTopic(ctx, name)
		return response.ErrMessage, err
	})
}

// change sends a request that alters a topic. It is sent again only after an answer that shows
// that it had no effect, or the second try could fail because the first had succeeded.
func (c *cluster) change(deadline time.Time, request func(context.Context) (detail string, _ error)) error {
	// A look-up finds a broker that answers, or explains why none does.
	if _, err := c.TopicNames(deadline); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	for {
		switch detail, err := request(ctx); {
		case errors.Is(err, kerr.NotController):
			time.Sleep(50 * time.Millisecond)
		case errors.Is(err, kerr.TopicAlreadyExists):
			return kafka.ErrTopicExists
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return kafka.ErrNoTopic
		case errors.Is(err, context.DeadlineExceeded):
			return noAnswer(nil)
		case err != nil && detail != "":
			return errors.New(detail)
		default:
			return err
		}
	}
}

func (f *fallback) GroupNames(deadline time.Time) ([]string, error) {
	return lookUp(f, deadline, kafka.Cluster.GroupNames)
}

func (f *fallback) GroupOffsets(group string, deadline time.Time) (kafka.Cursors, error) {
	return lookUp(f, deadline, func(c kafka.Cluster, deadline time.Time) (kafka.Cursors, error) {
		return c.GroupOffsets(group, deadline)
	})
}

// CreateTopic chooses a cluster by a look-up first, since choosing can send a request twice.
func (f *fallback) CreateTopic(topic kafka.NewTopic, deadline time.Time) error {
	if _, err := f.TopicNames(deadline); err != nil {
		return err
	}
	return f.decided().CreateTopic(topic, deadline)
}

// DeleteTopic chooses a cluster as CreateTopic does.
func (f *fallback) DeleteTopic(name string, deadline time.Time) error {
	if _, err := f.TopicNames(deadline); err != nil {
		return err
	}
	return f.decided().DeleteTopic(name, deadline)
}
