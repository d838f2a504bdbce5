package handle

import (
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// Topics asks the broker for the names of its topics.
func (a *Alias) Topics() ([]string, error) {
	cluster, err := a.lookingUp()
	if err != nil {
		return nil, err
	}
	return cluster.TopicNames(time.Now().Add(a.Timeout()))
}

// ResetsToEnd reports whether auto.offset.reset starts a topic with no commits at its end.
func (a *Alias) ResetsToEnd() bool { return a.config.Reset == kafka.ResetLatest }
