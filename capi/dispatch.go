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
		if args.notNull("out", out != nil) {
			*out = C.int(c.eventFD)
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
		if accepted := c.dispatchUntil(deadline); messages != nil {
			*messages = C.int64_t(accepted)
		}
		return nil
	})
}

// dispatchUntil waits until there are events or the deadline passes, and runs the
// events that are ready. It returns the number of messages that targets accepted.
func (c *conn) dispatchUntil(deadline time.Time) (accepted int) {
	for {
		// Clear before taking events, so that one that arrives later signals again.
		c.eventFD.Clear()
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
		c.eventFD.Wait(time.Until(deadline))
	}
}

func (c *conn) run(event handle.Event) (accepted int) {
	switch {
	case event.Batch != nil:
		return c.deliver(event.Batch)
	case event.Notice != nil:
		c.runErrcb(event.Notice)
	case event.Milestone != nil:
		cb, _ := c.currentCallbacks().milestone(event.Milestone.Name)
		c.runTextCallback(cb, event.Milestone.Topic)
	default:
		c.runTextCallback(c.currentCallbacks().stats, event.Stats)
	}
	return 0
}

// deliver runs a batch's targets. It calls Finish even after a panic, because the
// alias delivers no other batch until then.
func (c *conn) deliver(b *handle.Batch) (accepted int) {
	// Publishes find the batch's Outputs in a thread-local variable. That is safe
	// because a goroutine that was called from C stays on the caller's thread.
	outputs := cgo.NewHandle(b.Outputs)
	defer outputs.Delete()
	C.qkafka_set_outputs(C.uintptr_t(outputs))
	defer C.qkafka_set_outputs(0)

	messages, applied := b.Len(), 0
	failure := handle.Recovered(func() error {
		if b.StoreIn != "" {
			if err := c.runRejectcb(b.StoreIn, b.Rejects()); err != nil {
				return err
			}
		}
		spans := b.Spans()
		for ; applied < len(b.Parts); applied++ {
			if err := c.runTarget(b, &b.Parts[applied], spans); err != nil {
				return err
			}
		}
		return nil
	})
	c.alias.Finish(b, applied, failure)
	b.ReleaseRows()
	if failure != nil {
		return 0
	}
	return messages
}

func (c *conn) runTarget(b *handle.Batch, part *handle.Part, spans []handle.Span) error {
	var mem arena
	defer mem.free()
	cSpans := allocate[C.qk_span](&mem, len(spans))
	for i, span := range spans {
		cSpans[i] = C.qk_span{partition: C.int32_t(span.Partition), first: C.int64_t(span.First), last: C.int64_t(span.Last)}
	}
	batch := &allocate[C.qk_batch](&mem, 1)[0]
	*batch = C.qk_batch{
		rows: mem.table(part.Rows), rejects: mem.tableIfAny(b.Rejects()), tombstones: mem.tableIfAny(b.Tombstones()),
		topic: mem.text(b.Topic), route: mem.text(part.Target.Route),
		spans: &cSpans[0], span_count: C.size_t(len(spans)), messages: C.int64_t(b.Len()),
	}
	if changes := part.Changes; changes != nil {
		batch.deletes, batch.unchanged = mem.tableIfAny(changes.Deletes), mem.tableIfAny(part.Unchanged())
		if changes.Truncate {
			batch.truncate = 1
		}
	}
	target := b.Host.(targets)[part.Index]
	return mem.call("the target", func(why *C.qk_error) C.int {
		return C.qkafka_run_target(target.function, c.handle, batch, target.user, why)
	})
}
