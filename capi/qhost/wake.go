package qhost

import (
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

// wakeState tracks the wake messages that ask q to run an alias's events. They are
// sent on the handle, and q evaluates them even while it waits for the reply to a
// sync call. No target may run then, so such a wake is ignored and sent again.
type wakeState struct {
	// wanted is set while the alias has work that q has not begun.
	wanted bool
	// sent is set while a wake is on its way to q. crossed is set if q made a sync
	// call meanwhile, and so will read the wake inside that call.
	sent, crossed bool
	// inSyncCall is set while q waits for the reply to a sync call.
	inSyncCall bool
}

// wake is called by the alias, on any goroutine, when it has work for q.
func (c *conn) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakes.wanted = true
	c.sendWake()
}

// sendWake wakes q if there is work, unless a wake message is already on its way
// or q is in a sync call. The caller holds c.mu.
func (c *conn) sendWake() {
	w := &c.wakes
	if !w.wanted || c.closed {
		return
	}
	if eventFD := c.session.eventFD.Load(); eventFD != nil {
		eventFD.Signal()
	} else if !w.sent && !w.inSyncCall {
		w.sent, w.crossed = true, false
		c.endpoint.send(qipc.Async, table.Of(table.String(".kafka.i.wake"), long(c.id)))
	}
}

// takeWake notes that q has read a wake, and reports whether it may run targets.
// If not, the wake is sent again after the reply that q is waiting for.
func (c *conn) takeWake() bool {
	c.endpoint.readSent(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakes.sent = false
	if c.wakes.crossed {
		c.sendWake()
		return false
	}
	return true
}

// wantsWake reports whether the alias has work which q has not begun.
func (c *conn) wantsWake() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wakes.wanted
}

// begin starts a round of deliveries.
func (c *conn) begin() {
	c.mu.Lock()
	c.wakes.wanted = false
	c.mu.Unlock()
	select {
	case <-c.woken:
	default:
	}
	c.alias.Begin()
}

// replySync runs the work of a sync call and sends its result. Wake messages are
// held back until the result has been sent.
func (c *conn) replySync(work func() table.Value) {
	c.mu.Lock()
	c.wakes.inSyncCall, c.wakes.crossed = true, c.wakes.sent
	c.mu.Unlock()
	result := work()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpoint.send(qipc.Response, result)
	c.wakes.inSyncCall = false
	c.sendWake()
}
