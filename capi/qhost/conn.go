package qhost

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/hdb"
)

// conn is an alias and the q handle that stands for it.
type conn struct {
	// database is that of .kafka.rdb, or nil. The session's mu guards it.
	database *hdb.Folder

	session  *Session
	id       int64
	alias    *handle.Alias
	endpoint *endpoint
	// handle is q's socket descriptor. inode identifies the socket, because the
	// descriptor's number can be reused after q closes it.
	handle int
	inode  uint64
	// woken receives a value when the alias has work. .kafka.poll waits on it.
	woken chan struct{}

	mu sync.Mutex
	// batch is the one that q is running. A close waits for it.
	batch *handle.Batch
	// closed is set once the handle is closed. The alias closes when batch is nil.
	closed bool
	wakes  wakeState

	logged sync.Once
}

// attach records q's end of the connection, and starts reading from ours.
func (c *conn) attach(fd int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return errors.New("this q's handles are not its sockets")
	}
	c.handle, c.inode = fd, stat.Ino
	// A process started by q's system would otherwise inherit the socket, and keep
	// the alias open after hclose.
	unix.CloseOnExec(fd)
	return c.endpoint.start(c)
}

// holdsSocket reports whether q's descriptor is still its end of the connection.
func (c *conn) holdsSocket() bool {
	var stat unix.Stat_t
	return c.handle > 0 && unix.Fstat(c.handle, &stat) == nil && stat.Ino == c.inode
}

func (c *conn) isOpen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.closed && c.holdsSocket()
}

// markClosed marks the handle closed. It reports whether the alias can close now,
// which it cannot while q is running one of its batches.
func (c *conn) markClosed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.batch == nil
}

// close publishes what q has already sent, and closes the alias. It is safe to
// call more than once.
func (c *conn) close() error {
	c.markClosed()
	c.endpoint.stop(c)
	return c.alias.Close()
}

// closeAndLog closes the alias and prints its remaining errors to stderr. It is
// for when q is not in a call that could run errcb.
func (c *conn) closeAndLog() {
	err := c.close()
	c.logged.Do(func() {
		c.alias.Begin()
		for event, more := c.alias.Next(); more; event, more = c.alias.Next() {
			if n := event.Notice; n != nil {
				logLine(n.Code, n.Text)
			}
		}
		if err != nil {
			logLine(handle.CodeLibrary, "closing "+c.alias.Name+": "+oneLine(err))
		}
	})
}
