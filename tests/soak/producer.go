package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

const (
	// A seed's quota is spread over this many beats. A schedule that takes longer
	// gets a trickle, so that no fault meets an idle topic.
	beats        = 600
	beat         = 20 * time.Millisecond
	trickle      = 100
	largestCall  = 50_000
	messagesAKey = 25
)

// load is what to publish to one log.
type load struct {
	// first is the first message's number, and burst how many to publish as fast as it can.
	first, burst int64
	// perBeat are published until there are quota.
	perBeat, quota int64
}

// produce publishes numbered messages until the quota is sent and calm is closed,
// and returns how many. Unless it fails, all of them were acknowledged.
func produce(brokers, topic string, l load, calm <-chan struct{}) (sent int64, err error) {
	alias, err := open(map[string]string{"bootstrap.servers": brokers, keyRefresh: refreshMillis}, func() {})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, alias.Close()) }()
	alias.SetTimeout(patience)
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for ; ; <-ticker.C {
		count := max(l.perBeat, min(l.burst-sent, largestCall))
		if sent >= l.quota {
			select {
			case <-calm:
				return sent, alias.Flush(context.Background(), patience)
			default:
				count = trickle
			}
		}
		if err := alias.Publish(context.Background(), pub.BatchOf(numbered(topic, l.first+sent, count)), pub.Queued); err != nil {
			return sent, err
		}
		sent += count
	}
}

// numbered leaves the partitions to the keys, so that new ones come into use.
func numbered(topic string, from, count int64) *table.Messages {
	ms := &table.Messages{Topic: topic}
	var key, value []byte
	for n := from; n < from+count; n++ {
		key, value = strconv.AppendInt(key[:0], n/messagesAKey, 10), fmt.Appendf(value[:0], `{"n":%d}`, n)
		ms.Append(table.Message{Partition: -1, Time: table.NoTime}, key, value, nil)
	}
	return ms
}
