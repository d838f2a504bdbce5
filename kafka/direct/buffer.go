package direct

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// buffer holds a fetch response. It is used again once every run in it has been
// released; one that is dropped unreleased is left to the garbage collector.
type buffer struct {
	bytes []byte
	users atomic.Int32
	pool  *sync.Pool
}

const (
	// slackBytes lets a response that just fills a limit, which is a power of two, have its headers too.
	slackBytes = 32 << 10
	// The smallest and the largest response that gets a buffer.
	leastBufferBytes, mostBufferBytes = 64 << 10, 16 << 20
)

// bufferPools has a pool for each power of two.
var bufferPools [bits.UintSize]sync.Pool

// newBuffer returns a buffer of size bytes, with one user.
func newBuffer(size int) *buffer {
	power := bits.Len(uint(size - slackBytes - 1))
	b, pooled := bufferPools[power].Get().(*buffer)
	if !pooled {
		b = &buffer{bytes: make([]byte, 1<<power+slackBytes), pool: &bufferPools[power]}
	}
	b.bytes = b.bytes[:size]
	b.users.Store(1)
	return b
}

// retain adds a user. Like release, it does nothing to nil.
func (b *buffer) retain() *buffer {
	if b != nil {
		b.users.Add(1)
	}
	return b
}

func (b *buffer) release() {
	if b != nil && b.users.Add(-1) == 0 {
		b.pool.Put(b)
	}
}
