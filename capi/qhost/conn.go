package qhost

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/handle"
)

// conn is an alias and the q handle that stands for it.
type conn struct {
	session  *Session
	id       int64
	alias    *handle.Alias
	endpoint *endpoint
	// handle is q's descriptor, and inode tells it from a later one of that number.
	handle int
	inode  uint64
	// rung gets a token at each wake, for .kafka.poll.
	rung chan struct{}

	mu sync.Mutex
	// batch is the one that q is running. A close waits for it.
	batch *handle.Batch
	// ended says that the handle is closed, or is to be once batch ends.
	ended bool
	wakes wakes

	logged sync.Once
}

// attach notes q's end of the connection.
func (c *conn) attach(fd int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return errors.New("this q's handles are not its sockets")
	}
	c.handle, c.inode = fd, stat.Ino
	// A child of system would otherwise keep the alias open after hclose.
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
	return !c.ended && c.holdsSocket()
}

// end marks the handle closed, and reports whether the alias can close now.
func (c *conn) end() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	return c.batch == nil
}

// close takes in what q has sent, and closes the alias. It can be called again.
func (c *conn) close() error {
	c.end()
	c.endpoint.stop(c)
	return c.alias.Close()
}

// closeAndLog closes the alias where errcb cannot be reached.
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
