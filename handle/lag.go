package handle

import (
	"errors"
	"time"

	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// Lag says how far cfg's group is behind. It never joins the group.
func (a *Alias) Lag(topics []string) (rows *table.Table, err error) {
	if a.config.Group == "" {
		return nil, errors.New("no group is named: give --group, or group.id")
	}
	err = a.consume(func(s *sub.Subscriber) (err error) {
		rows, err = read.Lag(a.cluster, s, topics, time.Now().Add(a.Timeout()))
		return err
	})
	return rows, err
}
