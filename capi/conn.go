package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// conn is an alias that a C host has open.
type conn struct {
	handle  C.qk_handle
	alias   *handle.Alias
	eventFD handle.EventFD

	mu        sync.Mutex
	callbacks callbacks
	// dispatch, unless nil, is closed when the qk_dispatch that is running ends.
	dispatch chan struct{}
	closer   closer
}

// closer says which call will close the alias, once qk_close has been called.
type closer int

const (
	nobody     closer = iota
	caller            // a qk_close, once any dispatch has ended
	dispatcher        // the running qk_dispatch, for a qk_close inside a callback
)

// registry holds the open aliases by handle.
type registry struct {
	mu   sync.RWMutex
	last C.qk_handle
	open map[C.qk_handle]*conn
}

var conns = registry{open: map[C.qk_handle]*conn{}}

func (r *registry) add(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	c.handle, r.open[r.last] = r.last, c
}

func (r *registry) remove(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, c.handle)
}

func (r *registry) find(h C.qk_handle) (*conn, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if c := r.open[h]; c != nil {
		return c, nil
	}
	return nil, closedError(h)
}

func (r *registry) all() (all []*conn) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, h := range slices.Sorted(maps.Keys(r.open)) {
		all = append(all, r.open[h])
	}
	return all
}

func closedError(h C.qk_handle) error { return fmt.Errorf("handle %d: %w", h, handle.ErrClosed) }

func openConn(name string, cfg table.Value) (*conn, error) {
	eventFD, err := handle.NewEventFD()
	if err != nil {
		return nil, err
	}
	alias, err := handle.Open(name, cfg, eventFD.Signal)
	if err != nil {
		eventFD.Close()
		return nil, err
	}
	c := &conn{alias: alias, eventFD: eventFD}
	conns.add(c)
	return c, nil
}

func inCallback() bool { return C.qkafka_in_callback() != 0 }

// close closes the alias when no batch is running. The handle works until then,
// so that the batch's target can still publish and commit.
func (c *conn) close() error {
	c.mu.Lock()
	if c.closer != nobody {
		c.mu.Unlock()
		return closedError(c.handle)
	}
	// A callback must not wait for the dispatch to end: that dispatch may be the one
	// running the callback, or may itself be waiting for it.
	running, mustWait := c.dispatch, c.dispatch != nil && !inCallback()
	c.closer = caller
	if running != nil && !mustWait {
		c.closer = dispatcher
	}
	c.eventFD.Signal()
	c.mu.Unlock()

	if mustWait {
		<-running
	} else if running != nil {
		return nil
	}
	return c.free()
}

// free closes the alias and releases its descriptor. It runs once, when no
// qk_dispatch is running and none can start.
func (c *conn) free() error {
	err := c.closeAlias()
	c.eventFD.Close()
	c.reportRemainingNotices(c.runErrcb)
	return err
}

func (c *conn) closeAlias() error {
	defer conns.remove(c) // last, so that an exit during the close still waits for it
	return c.alias.Close()
}

func (c *conn) reportRemainingNotices(report func(*handle.Notice)) {
	for event, more := c.alias.Next(); more; event, more = c.alias.Next() {
		if event.Notice != nil {
			report(event.Notice)
		}
	}
}

func (c *conn) isClosing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closer != nobody
}

func (c *conn) beginDispatch() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case inCallback():
		return errors.New("qk_dispatch cannot be called inside a target or a callback")
	case c.closer != nobody:
		return closedError(c.handle)
	case c.dispatch != nil:
		return errors.New("another thread is in qk_dispatch for this alias")
	}
	c.dispatch = make(chan struct{})
	return nil
}

// endDispatch marks the dispatch as ended, and closes the alias if a callback
// called qk_close during it.
func (c *conn) endDispatch() error {
	c.mu.Lock()
	close(c.dispatch)
	c.dispatch = nil
	closeNow := c.closer == dispatcher
	c.mu.Unlock()
	if closeNow {
		return c.free()
	}
	return nil
}
