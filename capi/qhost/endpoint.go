package qhost

import (
	"bufio"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

const (
	handshakeTime = 5 * time.Second
	// capability is the IPC version that we speak: guids, and messages to 2 GB.
	capability = 3
	readSize   = 64 << 10
)

// endpoint is the library's end of the TCP connection behind a q handle. Any local
// user can reach a loopback port, so it admits only the first connection that
// presents its random login.
type endpoint struct {
	listener net.Listener
	login    string
	admitted chan *net.TCPConn
	socket   atomic.Pointer[net.TCPConn]

	// reading guards the fields below. It is held while reading and handling
	// messages, which keeps them in order whichever thread does it.
	reading sync.Mutex
	fd      int
	pending []byte
	ended   bool
}

func listen() (*endpoint, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	e := &endpoint{listener: listener, login: "qkafka:" + rand.Text(), admitted: make(chan *net.TCPConn, 1), ended: true}
	go logPanic(func() {
		var once sync.Once
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go logPanic(func() { e.admit(socket.(*net.TCPConn), &once) })
		}
	})
	return e, nil
}

// address is what q gives to hopen.
func (e *endpoint) address() string { return ":" + e.listener.Addr().String() + ":" + e.login }

func (e *endpoint) admit(socket *net.TCPConn, once *sync.Once) {
	_ = socket.SetDeadline(time.Now().Add(handshakeTime))
	// The login is followed by a capability byte and a NUL.
	hello, err := bufio.NewReader(io.LimitReader(socket, 256)).ReadBytes(0)
	admitted := false
	if err == nil && len(hello) > 2 && subtle.ConstantTimeCompare(hello[:len(hello)-2], []byte(e.login)) == 1 {
		once.Do(func() {
			admitted = true
			_ = e.listener.Close()
			_ = socket.SetDeadline(time.Time{})
			e.admitted <- socket
			_, _ = socket.Write([]byte{min(hello[len(hello)-2], capability)})
		})
	}
	if !admitted {
		_ = socket.Close()
	}
}

// start serves the admitted connection until q closes it.
func (e *endpoint) start(c *conn) error {
	var socket *net.TCPConn
	select {
	case socket = <-e.admitted:
	default:
		return errors.New("q did not connect to the library")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	e.socket.Store(socket)
	e.ended = false
	_ = raw.Control(func(fd uintptr) { e.fd = int(fd) })
	go logPanic(func() {
		_ = raw.Read(func(uintptr) bool { return !e.readAvailable(c) })
		if c.markClosed() {
			c.closeAndLog()
		}
	})
	return nil
}

// readAvailable handles every complete message that has arrived, without blocking.
// It reports whether the connection is still open.
func (e *endpoint) readAvailable(c *conn) bool {
	e.reading.Lock()
	defer e.reading.Unlock()
	for !e.ended {
		e.pending = slices.Grow(e.pending, readSize)
		n, err := unix.Read(e.fd, e.pending[len(e.pending):cap(e.pending)])
		switch {
		case n > 0:
			e.pending = e.pending[:len(e.pending)+n]
			e.ended = !e.handleMessages(c)
		case errors.Is(err, unix.EAGAIN):
			return true
		case !errors.Is(err, unix.EINTR):
			e.ended = true
		}
	}
	return false
}

func (e *endpoint) handleMessages(c *conn) bool {
	rest := e.pending
	for len(rest) >= qipc.HeaderSize {
		length, kind, err := qipc.Length(rest)
		if err != nil {
			return false
		}
		if length > len(rest) {
			break
		}
		c.serve(kind, rest[:length])
		rest = rest[length:]
	}
	if len(rest) == 0 && cap(e.pending) > 16*readSize {
		e.pending = nil
	} else if len(rest) < len(e.pending) {
		e.pending = append(e.pending[:0], rest...)
	}
	return true
}

// readSent handles all that q has written to the handle so far.
func (e *endpoint) readSent(c *conn) {
	for {
		// Bytes that did not fit our socket's buffer are still in q's send buffer.
		unsent, err := unix.IoctlGetInt(c.handle, unix.SIOCOUTQNSD)
		if !e.readAvailable(c) || err != nil || unsent == 0 || !c.holdsSocket() {
			return
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(e.fd), Events: unix.POLLIN}}, 1)
	}
}

func (e *endpoint) send(kind qipc.Kind, v table.Value) {
	if socket := e.socket.Load(); socket != nil {
		_, _ = socket.Write(qipc.Append(nil, kind, v)) // if q has gone, the reader sees that
	}
}

// drain is like readSent, but also works if q has closed the handle.
func (e *endpoint) drain(c *conn) {
	if c.holdsSocket() {
		e.readSent(c)
		return
	}
	// q has closed its end, so the end of the stream is on its way.
	for deadline := time.Now().Add(c.alias.Timeout()); e.readAvailable(c) && time.Now().Before(deadline); {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(e.fd), Events: unix.POLLIN}}, 1)
	}
}

// stop handles what is left and closes the connection.
func (e *endpoint) stop(c *conn) {
	_ = e.listener.Close()
	e.drain(c)
	e.reading.Lock()
	e.ended = true
	e.reading.Unlock()
	if socket := e.socket.Swap(nil); socket != nil {
		_ = socket.Close()
	}
}
