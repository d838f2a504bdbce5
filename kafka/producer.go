package kafka

// #cgo LDFLAGS: -Wl,--wrap=poll
// #include <stdlib.h>
// #include "loops.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/qkafka/qkafka/table"
)

// Report says what became of some messages of one topic and ticket.
type Report struct {
	Topic  string
	Ticket uint64
	Count  int
	// ValueBytes is what the messages counted for against the queue's limit.
	ValueBytes int
	// Err is nil for delivered messages. Otherwise Failed holds them.
	Err    error
	Failed table.Messages
}

// Producer queues messages and reports on each exactly once. One goroutine at a
// time may call Produce or Close.
//
// It is a bare librdkafka client, because the Go client's producer makes an
// object of every delivery report, which costs more than sending the message.
type Producer struct {
	handle      *C.rd_kafka_t
	events      *C.rd_kafka_queue_t
	wakeup      *wakeup
	topics      map[string]*producerTopic
	sticky      time.Duration
	codes       []C.int // of the messages of one C call
	report      func(*Report)
	recentError recentError
	stopTokens  func()

	hashesWithCRC bool
	grouping      grouping
	// roomMessages and roomBytes are never more than the room in librdkafka's queue.
	roomMessages, roomBytes atomic.Int64
	// heapMu has the queueing of long runs and the freeing of delivered messages take turns.
	// Side by side, they would fight over malloc's lock and librdkafka's at every message.
	heapMu sync.Mutex

	stopping atomic.Bool
	workers  sync.WaitGroup
}

// NewProducer makes a producer, which calls report from any goroutine.
func NewProducer(config *Config, listener Listener, report func(*Report)) (*Producer, error) {
	if err := config.NeedBrokers(); err != nil {
		return nil, err
	}
	wakeup, err := newWakeup()
	if err != nil {
		return nil, err
	}
	handle, err := config.producerSettings().newClient(C.RK_PRODUCER, C.RK_EVENT_DR|C.RK_EVENT_ERROR|C.RK_EVENT_STATS)
	if err != nil {
		wakeup.Close()
		return nil, err
	}
	p := &Producer{
		handle: handle, events: C.rd_kafka_queue_get_main(handle), wakeup: wakeup, report: report,
		topics: map[string]*producerTopic{}, sticky: config.sticky, codes: make([]C.int, C.RK_CHUNK),
	}
	effective, _ := config.withDefaults().effective("partitioner") // NewConfig has checked it
	p.hashesWithCRC = effective["partitioner"] == crcPartitioner
	p.roomMessages.Store(config.QueueMessages)
	p.roomBytes.Store(config.QueueBytes)
	p.recentError.listener, p.recentError.repeats = listener, &Repeats{}
	p.stopTokens = config.supplyTokens(handle)
	wakeup.watch(p.events)
	p.inBackground(p.serve)
	p.inBackground(p.requestProducerID)
	return p, nil
}

// backgroundMillis bounds a call to the broker that only Close waits for.
const backgroundMillis = 150

func (p *Producer) inBackground(work func()) {
	p.workers.Go(func() { Guard(p.recentError.listener, work) })
}

// Produce queues copies of messages until the queue is full, and returns how
// many it took. A Partition of -1 leaves the choice to the partitioner.
func (p *Producer) Produce(ms *table.Messages, ticket uint64) (int, error) {
	topic, err := p.topic(ms.Topic)
	if err != nil {
		return 0, err
	}
	taken := 0
	for taken < ms.Len() {
		list := p.groupByPartition(topic, ms, taken)
		isGrouped := list != nil
		if !isGrouped {
			list = ms.List[taken:min(ms.Len(), taken+len(p.codes))]
		}
		for chunk := range slices.Chunk(list, len(p.codes)) {
			run := table.Messages{Topic: ms.Topic, List: chunk, Bytes: ms.Bytes}
			n := p.produceChunk(topic, &run, ticket)
			if n < len(chunk) && !isGrouped {
				return taken + n, nil
			}
			// There was room for these. If librdkafka disagrees, later messages may already be queued.
			for ; n < len(chunk); n++ {
				p.reportRefused(&run, n, ticket, ErrQueueFull)
			}
			taken += n
		}
	}
	return taken, nil
}

// produceChunk queues up to RK_CHUNK messages, and returns how many it queued or reported as refused.
func (p *Producer) produceChunk(topic *producerTopic, ms *table.Messages, ticket uint64) int {
	bytes := unsafe.SliceData(ms.Bytes)
	if bytes == nil {
		bytes = new(byte) // an empty value must not look like a null one
	}
	keyless := p.keylessPartition(topic, ms.List)
	isLong := ms.Len() == C.RK_CHUNK
	if isLong {
		p.heapMu.Lock()
	}
	n := int(C.rk_produce(p.handle, topic.handle, (*C.rk_record)(unsafe.Pointer(&ms.List[0])), C.int(ms.Len()),
		(*C.char)(unsafe.Pointer(bytes)), C.int32_t(keyless), C.uintptr_t(ticket), &p.codes[0]))
	if isLong {
		p.heapMu.Unlock()
	}
	var queued, queuedBytes int64
	for i, code := range p.codes[:n] {
		if code != 0 {
			p.reportRefused(ms, i, ticket, p.failure(code))
			continue
		}
		queued++
		queuedBytes += int64(max(ms.List[i].ValueLen, 0))
	}
	p.roomMessages.Add(-queued)
	p.roomBytes.Add(-queuedBytes)
	return n
}

func (p *Producer) reportRefused(ms *table.Messages, i int, ticket uint64, cause error) {
	refused := &Report{Topic: ms.Topic, Ticket: ticket, Count: 1, ValueBytes: len(ms.Value(i)), Err: cause}
	refused.Failed.Topic = ms.Topic
	refused.Failed.AppendFrom(ms, i)
	p.report(refused)
}

func (p *Producer) topic(name string) (*producerTopic, error) {
	if topic := p.topics[name]; topic != nil {
		return topic, nil
	}
	if err := CheckTopic(name); err != nil {
		return nil, err
	}
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	topic := C.rd_kafka_topic_new(p.handle, cName, nil)
	if topic == nil {
		return nil, fmt.Errorf("librdkafka refuses topic %s", name)
	}
	if len(p.topics) == 0 {
		p.inBackground(func() { p.connectToLeader(topic) })
	}
	p.topics[name] = &producerTopic{handle: topic}
	return p.topics[name], nil
}

var errPurgedInFlight = errors.New("it was sent before the alias reconnected and had no answer, so the broker may or may not have it")

// IsPurged reports whether the producer dropped messages, or would not take them, only because
// their transaction had already failed or they were recalled.
func IsPurged(err error) bool {
	return IsRecalled(err) || errors.Is(err, errPurgedInFlight) || codeOf(err) == confluent.ErrState
}

func (p *Producer) failure(code C.int) error {
	switch err := codeError(confluent.ErrorCode(code)); err.Code() {
	case confluent.ErrFatal:
		var why errorText
		C.rd_kafka_fatal_error(p.handle, &why[0], C.size_t(len(why)))
		return errors.New(fatalErrorText("producer", why.String()))
	case confluent.ErrPurgeInflight:
		return errPurgedInFlight
	case confluent.ErrMsgTimedOut:
		return p.Explain(err)
	default:
		return err
	}
}

// IsTooLarge reports whether messages were refused for their size, or their batch's.
func IsTooLarge(err error) bool {
	code := codeOf(err)
	return code == confluent.ErrMsgSizeTooLarge || code == confluent.ErrRecordListTooLarge
}

// Explain adds to err the connection's recent error, if there was any.
func (p *Producer) Explain(err error) error { return p.recentError.explain(err) }

// Flush sends the queued messages without waiting for linger.ms. It returns when
// all have been reported or the time is up. Any goroutine may call it.
func (p *Producer) Flush(limit time.Duration) {
	C.rd_kafka_flush(p.handle, C.int(max(limit.Milliseconds(), 1)))
}

// requestProducerID spares the first message half a second. librdkafka asks for a producer
// id on a timer that long, or when metadata comes from a broker that is up; the
// first answer comes from a bootstrap connection, which does not count.
func (p *Producer) requestProducerID() {
	for range 3 {
		p.withMetadata(nil, func(*C.rd_kafka_metadata_t) {})
	}
}

// connectToLeader connects to a real broker at once, for requestProducerID. A request for a partition's leader is
// not held back by the pause that librdkafka makes between its first connections.
func (p *Producer) connectToLeader(topic *C.rd_kafka_topic_t) {
	var low, high C.int64_t
	C.rd_kafka_query_watermark_offsets(p.handle, C.rd_kafka_topic_name(topic), 0, &low, &high, backgroundMillis)
}

// withMetadata lends use the metadata of a topic, or of those in use given nil,
// unless the broker is slow to answer.
func (p *Producer) withMetadata(topic *C.rd_kafka_topic_t, use func(*C.rd_kafka_metadata_t)) {
	var metadata *C.rd_kafka_metadata_t
	if C.rd_kafka_metadata(p.handle, 0, topic, &metadata, backgroundMillis) == 0 {
		defer C.rd_kafka_metadata_destroy(metadata)
		use(metadata)
	}
}

func (p *Producer) serve() {
	// Given a slice of pointers, cgo would check all its capacity at every call.
	var pointers []uintptr
	for !p.stopping.Load() {
		event := C.rd_kafka_queue_poll(p.events, 0)
		if event == nil {
			p.wakeup.Wait(time.Second)
			continue
		}
		var count C.size_t
		var bytes int
		switch C.rd_kafka_event_type(event) {
		case C.RK_EVENT_DR:
			count = C.rd_kafka_event_message_count(event)
			pointers = slices.Grow(pointers, int(count))
			messages := (**C.rd_kafka_message_t)(unsafe.Pointer(unsafe.SliceData(pointers)))
			bytes = p.reportAll(unsafe.Slice(messages, C.rd_kafka_event_message_array(event, messages, count)))
		case C.RK_EVENT_ERROR:
			p.recentError.note(confluent.ErrorCode(C.rd_kafka_event_error(event)), C.GoString(C.rd_kafka_event_error_string(event)))
		case C.RK_EVENT_STATS:
			p.recentError.listener.Stats(C.GoString(C.rd_kafka_event_stats(event)))
		}
		p.heapMu.Lock()
		C.rd_kafka_event_destroy(event)
		p.heapMu.Unlock()
		p.roomMessages.Add(int64(count))
		p.roomBytes.Add(int64(bytes))
	}
}

// reportAll makes one report of each run of messages with the same ticket and outcome.
// It returns the bytes of their values.
func (p *Producer) reportAll(messages []*C.rd_kafka_message_t) (bytes int) {
	// The ticket is a number in a pointer's place, so Go must not load it as one.
	ticket := func(m *C.rd_kafka_message_t) uint64 { return *(*uint64)(unsafe.Pointer(&m._private)) }
	for len(messages) > 0 {
		first := messages[0]
		report := &Report{Topic: topicOf(first), Ticket: ticket(first)}
		code := outcomeOf(first)
		if code != 0 {
			report.Err = p.failure(code)
		}
		for ; len(messages) > 0 && outcomeOf(messages[0]) == code && ticket(messages[0]) == report.Ticket; messages = messages[1:] {
			report.Count++
			report.ValueBytes += int(messages[0].len)
			if first.err != 0 {
				appendMessage(&report.Failed, messages[0])
			}
		}
		bytes += report.ValueBytes
		p.report(report)
	}
	return bytes
}

// Close drops what is still queued, unreported, and frees the client.
func (p *Producer) Close() {
	p.stopping.Store(true)
	p.wakeup.Signal()
	p.workers.Wait()
	p.stopTokens()
	C.rd_kafka_queue_io_event_enable(p.events, -1, nil, 0)
	p.wakeup.Close()
	C.rd_kafka_purge(p.handle, C.RK_PURGE_F_QUEUE|C.RK_PURGE_F_INFLIGHT|C.RK_PURGE_F_NON_BLOCKING)
	for _, topic := range p.topics {
		C.rd_kafka_topic_destroy(topic.handle)
	}
	C.rd_kafka_queue_destroy(p.events)
	C.rd_kafka_destroy_flags(p.handle, 0)
}
