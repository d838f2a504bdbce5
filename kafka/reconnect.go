package kafka

// #include "librdkafka.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// CheckSuccessor refuses a cfg that could not take over this one's positions and queued messages.
func (c *Config) CheckSuccessor(next *Config) error {
	keys := append([]string{keyGroup, keyTransactional, "group.instance.id", "isolation.level"}, limitKeys...)
	before, _ := c.withDefaults().effective(keys...) // NewConfig has checked both
	after, _ := next.withDefaults().effective(keys...)
	for _, key := range keys {
		if before[key] != after[key] {
			return fmt.Errorf("cfg %s: cannot change, as the alias's positions or queued messages depend on it; open another alias", key)
		}
	}
	return nil
}

// LogIn connects with cfg, and returns the cluster's id, or "" if it has none.
func LogIn(config *Config, deadline time.Time) (id string, _ error) {
	c, err := newConsumer(config, forRead, nil)
	if err != nil {
		return "", err
	}
	defer Within(time.Second, nil, c.close)
	for {
		_, err = c.client.GetMetadata(nil, false, min(millisUntil(deadline), 1000))
		c.serve()
		if err == nil {
			return c.ClusterID(), nil
		}
		if !time.Now().Before(deadline) {
			return "", c.explain(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// clusterID returns the id that a client has heard, which it keeps when it can no longer log in.
func clusterID(client *C.rd_kafka_t) string {
	const firstAnswerMillis = 1000
	text := C.rd_kafka_clusterid(client, firstAnswerMillis)
	defer C.rd_kafka_mem_free(client, unsafe.Pointer(text))
	return C.GoString(text)
}

// ClusterID returns the cluster's id, or "" if the client has never reached it.
func (c *consumer) ClusterID() string { return clusterID(c.handle) }

// ClusterID returns the cluster's id, or "" if the producer has never reached it.
func (p *Producer) ClusterID() string { return clusterID(p.handle) }

// Recall fails the queued messages, and with inFlight those that await an answer too.
// Their reports follow. See IsRecalled.
func (p *Producer) Recall(inFlight bool) {
	flags := C.int(C.RK_PURGE_F_QUEUE | C.RK_PURGE_F_NON_BLOCKING)
	if inFlight {
		flags |= C.RK_PURGE_F_INFLIGHT
	}
	C.rd_kafka_purge(p.handle, flags)
}

// IsRecalled reports whether Recall failed messages that no broker has stored.
func IsRecalled(err error) bool { return codeOf(err) == confluent.ErrPurgeQueue }

// outcomeOf returns a message's error code. A recalled one that was once sent, and
// had no answer, counts as in flight.
func outcomeOf(m *C.rd_kafka_message_t) C.int {
	if confluent.ErrorCode(m.err) == confluent.ErrPurgeQueue && C.rd_kafka_message_status(m) != C.RK_MSG_STATUS_NOT_PERSISTED {
		return C.int(confluent.ErrPurgeInflight)
	}
	return m.err
}
