package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"runtime/cgo"
	"time"

	"github.com/qkafka/qkafka/handle"
)

//export qkafkaFd
func qkafkaFd(h C.qk_handle, out *C.int, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		if args.need("out", out != nil) {
			*out = C.int(c.bell)
		}
		return args.err
	})
}

//export qkafkaDispatch
func qkafkaDispatch(h C.qk_handle, ms C.int64_t, messages *C.int64_t, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) (err error) {
		var args arguments
		deadline := time.Now().Add(args.millis(ms, 0))
		if args.err != nil {
			return args.err
		}
		if err := c.beginDispatch(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.endDispatch()) }()
		if accepted := c.dispatchBy(deadline); messages != nil {
			*messages = C.int64_t(accepted)
		}
		return nil
	})
}

// dispatchBy runs the first round that has anything in it, and returns the
// number of messages accepted.
func (c *conn) dispatchBy(deadline time.Time) (accepted int) {
	for {
		// Cleared first, so that whatever this round misses rings again.
		c.bell.Clear()
		c.alias.Begin()
		ran := false
		for !c.isClosing() {
			event, more := c.alias.Next()
			if !more {
				break
			}
			ran, accepted = true, accepted+c.run(event)
		}
		if ran || c.isClosing() || !time.Now().Before(deadline) {
			return accepted
		}
		c.bell.Wait(time.Until(deadline))
	}
}

func (c *conn) run(event handle.Event) (accepted int) {
	switch {
	case event.Batch != nil:
		return c.deliver(event.Batch)
	case event.Notice != nil:
		c.tell(event.Notice)
	case event.Milestone != nil:
		listener, _ := c.currentCallbacks().milestone(event.Milestone.Name)
		c.tellText(listener, event.Milestone.Topic)
	default:
		c.tellText(c.currentCallbacks().stats, event.Stats)
	}
	return 0
}

// deliver always finishes the batch, or its alias would never get another.
func (c *conn) deliver(b *handle.Batch) (accepted int) {
	// A call from C keeps its goroutine on the caller's thread.
	outputs := cgo.NewHandle(b.Outputs)
	defer outputs.Delete()
	C.qkafka_set_outputs(C.uintptr_t(outputs))
	defer C.qkafka_set_outputs(0)

	messages, applied := b.Len(), 0
	failure := handle.Recovered(func() error {
		if b.StoreIn != "" {
			if err := c.store(b.StoreIn, b.Rejects()); err != nil {
				return err
			}
		}
		spans := b.Spans()
		for ; applied < len(b.Parts); applied++ {
			if err := c.apply(b, &b.Parts[applied], spans); err != nil {
				return err
			}
		}
		return nil
	})
	c.alias.Finish(b, applied, failure)
	if failure != nil {
		return 0
	}
	return messages
}

func (c *conn) apply(b *handle.Batch, part *handle.Part, spans []handle.Span) error {
	var l loan
	defer l.end()
	lentSpans := allocate[C.qk_span](&l, len(spans))
	for i, span := range spans {
		lentSpans[i] = C.qk_span{partition: C.int32_t(span.Partition), first: C.int64_t(span.First), last: C.int64_t(span.Last)}
	}
	batch := &allocate[C.qk_batch](&l, 1)[0]
	*batch = C.qk_batch{
		rows: l.table(part.Rows), rejects: l.tableIfAny(b.Rejects()), tombstones: l.tableIfAny(b.Tombstones()),
		topic: l.text(b.Topic), route: l.text(part.Target.Route),
		spans: &lentSpans[0], span_count: C.size_t(len(spans)), messages: C.int64_t(b.Len()),
	}
	if changes := part.Changes; changes != nil {
		batch.deletes, batch.unchanged = l.tableIfAny(changes.Deletes), l.tableIfAny(part.Unchanged())
		if changes.Truncate {
			batch.truncate = 1
		}
	}
	target := b.Host.(targets)[part.Index]
	return l.ask("the target", func(why *C.qk_error) C.int {
		return C.qkafka_run_target(target.function, c.handle, batch, target.user, why)
	})
}
