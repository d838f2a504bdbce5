package qhost

import (
	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

// wakes is the state of waking q by a message on the handle. q also evaluates
// such a message while it waits for a sync reply, when no target may run.
type wakes struct {
	// wanted says that the alias has work which q has not begun.
	wanted bool
	// sent says that a wake is on its way, and crossed that a sync call has
	// come since: q then reads the wake before the reply, inside that call.
	sent, crossed bool
	// answering says that a sync call awaits its reply.
	answering bool
}

// wake is the alias's call to say that it has work.
func (c *conn) wake() {
	select {
	case c.rung <- struct{}{}:
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakes.wanted = true
	c.sendWake()
}

// sendWake wakes q if it should be and can be. c.mu is held.
func (c *conn) sendWake() {
	w := &c.wakes
	if !w.wanted || c.ended {
		return
	}
	if bell := c.session.bell.Load(); bell != nil {
		bell.Signal()
	} else if !w.sent && !w.answering {
		w.sent, w.crossed = true, false
		c.endpoint.send(qipc.Async, table.Of(table.String(".kafka.i.wake"), long(c.id)))
	}
}

// takeWake notes that q has read a wake, and reports whether it may run targets.
// If not, the wake is sent again after the reply that q is waiting for.
func (c *conn) takeWake() bool {
	c.endpoint.catchUp(c)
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
	case <-c.rung:
	default:
	}
	c.alias.Begin()
}

// answer brackets a sync call with what the wakes need to know of it.
func (c *conn) answer(work func() table.Value) {
	c.mu.Lock()
	c.wakes.answering, c.wakes.crossed = true, c.wakes.sent
	c.mu.Unlock()
	result := work()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpoint.send(qipc.Response, result)
	c.wakes.answering = false
	c.sendWake()
}
