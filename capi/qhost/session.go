// Package qhost is the library as q sees it: one call, q IPC bytes in and out,
// and a loopback endpoint behind each handle. It evaluates nothing, and it runs
// no q: it hands kafka.q the batches to run.
package qhost

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// Session is one q process's aliases.
type Session struct {
	// eventFD, once set, wakes q in place of messages on its handles.
	eventFD atomic.Pointer[handle.EventFD]

	// outputs counts what the running batch's targets publish, and is nil between
	// batches. The endpoints' goroutines read it too.
	outputs atomic.Pointer[handle.Outputs]

	// mu is held for the whole of each call.
	mu      sync.Mutex
	conns   map[int64]*conn // by id
	lastID  int64
	timeout time.Duration
	checked *conn // validated by opCheck, and waiting for opOpen
	running *conn // the alias whose batch q is running
	reads   map[int64]*openRead
	// transactions are the open calls of .kafka.transact, innermost last.
	transactions []transaction
}

// NewSession returns a session with no aliases.
func NewSession() *Session {
	return &Session{conns: map[int64]*conn{}, reads: map[int64]*openRead{}, timeout: handle.DefaultTimeout}
}

// operation is one kind of request. If onHandle is set, its first argument is a q
// handle, and run gets that handle's alias as c.
type operation struct {
	onHandle bool
	arity    int
	run      func(s *Session, c *conn, args []table.Value) (table.Value, error)
}

// Call runs a request, the list (name;timeout;arguments...). It returns the
// reply, (1b;result) or (0b;error text), and its size, which is 0 for (1b;::).
func (s *Session) Call(request []byte) (reply table.Value, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var result table.Value
	err := handle.Recovered(func() (err error) {
		result, err = s.dispatch(request)
		return err
	})
	if err == nil {
		if result == nil {
			return nil, 0
		}
		reply = table.Of(table.BoolAtom(true), result)
		size = qipc.Size(reply)
		if size <= qipc.MaxSize {
			return reply, size
		}
		err = errors.New("the result is over the 2 GB that one call can return")
	}
	reply = table.Of(table.BoolAtom(false), table.String(signalOf(err)))
	return reply, qipc.Size(reply)
}

// logPanic runs background work, and logs a panic that would otherwise kill q.
func logPanic(work func()) {
	if err := handle.Recovered(func() error { work(); return nil }); err != nil {
		logLine(handle.CodeLibrary, oneLine(err))
	}
}

// signalOf returns what q is to signal for an error.
func signalOf(err error) string {
	var wrongType table.TypeError
	switch {
	case errors.Is(err, handle.ErrClosed), errors.Is(err, handle.ErrProducerClosed):
		return "conn"
	case errors.As(err, &wrongType):
		return "type " + oneLine(err)
	default:
		return "kafka " + oneLine(err)
	}
}

// parseRequest returns a request's name, and all its items. They share its memory.
func parseRequest(request []byte) (name string, items []table.Value, err error) {
	value, err := qipc.Decode(request)
	if err != nil {
		return "", nil, table.TypeErrorf("an argument cannot be passed: %v", err)
	}
	items, _ = table.Items(value)
	if len(items) < 2 {
		return "", nil, errMismatch
	}
	name, _ = table.Text(items[0])
	return name, items, nil
}

func (s *Session) dispatch(request []byte) (table.Value, error) {
	name, args, err := parseRequest(request)
	// q frees the request after the call, and options and templates outlive it.
	// Publishing keeps nothing, and is too large to copy.
	if err == nil && name != "pub" && name != "append" {
		name, args, err = parseRequest(bytes.Clone(request))
	}
	if err != nil {
		return nil, err
	}
	op, known := operations[name]
	if !known || len(args) != 2+op.arity {
		return nil, errMismatch
	}
	if err := s.setTimeout(args[1]); err != nil && op.onHandle && name != "close" {
		return nil, err
	}
	if name != "chunk" && name != "timeout" {
		s.dropAbandonedReads()
	}
	args = args[2:]
	if !op.onHandle {
		return op.run(s, nil, args)
	}
	c, err := s.byHandle(args[0])
	if err != nil {
		return nil, err
	}
	return op.run(s, c, args[1:])
}

var errMismatch = errors.New("kafka.q and the library are of different versions")

// setTimeout applies .kafka.TIMEOUT, which comes with every call, to every alias.
func (s *Session) setTimeout(value table.Value) error {
	timeout, err := millisOf(".kafka.TIMEOUT", value)
	if err == nil && timeout != s.timeout {
		s.timeout = timeout
		for _, c := range s.conns {
			c.alias.SetTimeout(timeout)
		}
	}
	return err
}

// byHandle returns the alias behind a q handle. If q has closed it, that close
// is finished first.
func (s *Session) byHandle(value table.Value) (*conn, error) {
	n, ok := table.Whole(value)
	if !ok {
		return nil, table.TypeErrorf("h must be a handle from .kafka.hopen, got %s", table.Describe(value))
	}
	for _, c := range s.conns {
		if int64(c.handle) == max(n, -n) && s.isOpen(c) {
			return c, nil
		}
	}
	return nil, handle.ErrClosed
}

// isOpen reports whether q still has the alias's handle, and finishes closing it if not.
func (s *Session) isOpen(c *conn) bool {
	if c.isOpen() {
		return true
	}
	if c != s.running {
		s.closeAndRemove(c)
	}
	return false
}

// closeAndRemove closes an alias outside .kafka.hclose, so its errors go to stderr.
func (s *Session) closeAndRemove(c *conn) {
	c.closeAndLog()
	s.remove(c)
}

func (s *Session) remove(c *conn) {
	c.closeDatabase()
	delete(s.conns, c.id)
	maps.DeleteFunc(s.reads, func(_ int64, r *openRead) bool { return r.conn == c })
}

// open returns the open aliases, oldest first.
func (s *Session) open() (conns []*conn) {
	for _, id := range slices.Sorted(maps.Keys(s.conns)) {
		if c := s.conns[id]; s.isOpen(c) {
			conns = append(conns, c)
		}
	}
	return conns
}

// drainAll handles all that q has written to any handle so far.
func (s *Session) drainAll() {
	for _, c := range s.conns {
		c.endpoint.drain(c)
	}
}

// setOutputs sets the Outputs that later publishes count towards. It first handles
// the messages that q has already sent, which belong to the previous one.
func (s *Session) setOutputs(outputs *handle.Outputs) {
	s.drainAll()
	s.outputs.Store(outputs)
}

// EventFD returns a descriptor for q's event loop to watch, which from then on is
// how q is woken.
func (s *Session) EventFD() (handle.EventFD, error) {
	if eventFD := s.eventFD.Load(); eventFD != nil {
		return *eventFD, nil
	}
	eventFD, err := handle.NewEventFD()
	if err == nil {
		s.eventFD.Store(&eventFD)
	}
	return eventFD, err
}

// Exit closes every alias. A batch that is running is not committed.
func (s *Session) Exit() {
	// A signal handler can call exit from inside a call, which will never return.
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		s.exit()
	}
}

func (s *Session) exit() {
	var group sync.WaitGroup
	for _, c := range s.conns {
		group.Go(func() { logPanic(c.closeAndLog) })
	}
	group.Wait()
	clear(s.conns)
	clear(s.reads)
	s.running, s.transactions = nil, nil
	s.outputs.Store(nil)
}

func logLine(code, text string) { fmt.Fprintf(os.Stderr, "kafka %s %s\n", code, text) }
