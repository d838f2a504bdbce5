package sub

import (
	"errors"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// A subscriber makes none of these calls.

func (fakeCluster) GroupNames(time.Time) ([]string, error) { return nil, errors.ErrUnsupported }
func (fakeCluster) GroupOffsets(string, time.Time) (kafka.Cursors, error) {
	return nil, errors.ErrUnsupported
}
func (fakeCluster) CreateTopic(kafka.NewTopic, time.Time) error { return errors.ErrUnsupported }
func (fakeCluster) DeleteTopic(string, time.Time) error         { return errors.ErrUnsupported }
