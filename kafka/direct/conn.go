package direct

import (
	"bufio"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// kgo allocates and clears memory for every response, which costs a quarter of our
// time. So a connection that fetches reads each large response into a pooled buffer
// itself, and gives kgo a stub with a token in its place. The stub's reader,
// fetchResponse, finds the buffer by that token.

// diverted maps each token to its buffer, between the two.
var diverted sync.Map

// A stub is a frame's size, its correlation id, an empty list of tags and a token.
const (
	sizeBytes, correlationBytes, tokenBytes = 4, 4, 8
	stubBodyBytes                           = 1 + tokenBytes
)

// divertingConn passes on everything but the large responses of a connection that fetches.
type divertingConn struct {
	net.Conn
	reader  *bufio.Reader
	fetches atomic.Bool
	// stub is what kgo has yet to read of one, and passing is that of any other frame.
	stub    []byte
	passing int
	token   atomic.Uint64
}

func newDivertingConn(conn net.Conn) *divertingConn {
	return &divertingConn{Conn: conn, reader: bufio.NewReader(conn)}
}

// Write is given whole requests. kgo sends fetches on a connection of their own.
func (c *divertingConn) Write(request []byte) (int, error) {
	if len(request) >= sizeBytes+2 && kmsg.Key(binary.BigEndian.Uint16(request[sizeBytes:])) == kmsg.Fetch {
		c.fetches.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *divertingConn) Read(into []byte) (n int, err error) {
	if len(c.stub) == 0 && c.passing == 0 {
		err = c.startFrame()
	}
	switch {
	case err != nil:
	case len(c.stub) > 0:
		n = copy(into, c.stub)
		c.stub = c.stub[n:]
	default:
		n, err = c.reader.Read(into[:min(len(into), c.passing)])
		c.passing -= n
	}
	return n, err
}

func (c *divertingConn) startFrame() error {
	prefix, err := c.reader.Peek(sizeBytes)
	if err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(prefix))
	if !c.fetches.Load() || size < leastBufferBytes || size > mostBufferBytes {
		c.passing = sizeBytes + size
		return nil
	}
	_, _ = c.reader.Discard(sizeBytes) // Peek has buffered them
	frame := newBuffer(size)
	if _, err := io.ReadFull(c.reader, frame.bytes); err != nil {
		return err
	}
	token := rand.Uint64()
	diverted.Store(token, frame)
	diverted.Delete(c.token.Swap(token)) // in case nothing read the last stub
	c.stub = binary.BigEndian.AppendUint32(nil, correlationBytes+stubBodyBytes)
	c.stub = append(append(c.stub, frame.bytes[:correlationBytes]...), 0)
	c.stub = binary.BigEndian.AppendUint64(c.stub, token)
	return nil
}

func (c *divertingConn) Close() error {
	diverted.Delete(c.token.Load())
	return c.Conn.Close()
}

// fetchRequest is a Fetch whose response may have been diverted.
type fetchRequest struct{ *kmsg.FetchRequest }

var _ kmsg.TimeoutRequest = fetchRequest{}

func (r fetchRequest) ResponseKind() kmsg.Response {
	return &fetchResponse{FetchResponse: r.FetchRequest.ResponseKind().(*kmsg.FetchResponse)}
}

// Timeout and SetTimeout have kgo add the broker's wait to its read deadline.
func (r fetchRequest) Timeout() int32          { return r.MaxWaitMillis }
func (r fetchRequest) SetTimeout(millis int32) { r.MaxWaitMillis = millis }

type fetchResponse struct {
	*kmsg.FetchResponse
	// buffer is nil unless the response lies in one.
	buffer *buffer
}

func (r *fetchResponse) ReadFrom(body []byte) error {
	// kgo has taken the stub's tags off, if this version has any.
	if len(body) == tokenBytes || len(body) == stubBodyBytes {
		frame, _ := diverted.LoadAndDelete(binary.BigEndian.Uint64(body[len(body)-tokenBytes:]))
		r.buffer, _ = frame.(*buffer)
	}
	if r.buffer != nil {
		header := kbin.Reader{Src: r.buffer.bytes[correlationBytes:]}
		if r.IsFlexible() {
			kmsg.SkipTags(&header)
		}
		body = header.Src
	}
	return r.FetchResponse.ReadFrom(body)
}
