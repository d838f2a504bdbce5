package destination

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
)

// capability asks for GUIDs and messages of up to 2 GB.
const capability = 3

var errLoginRefused = errors.New("it refused the login: check the user, the password and whether it wants TLS")

// endpoint is how to reach a q process and log in.
type endpoint struct {
	address     string
	credentials string
	tls         *tls.Config
	timeout     time.Duration
}

// connection makes synchronous q IPC calls, and evaluates nothing that it is sent.
type connection struct {
	socket  net.Conn
	reader  *bufio.Reader
	timeout time.Duration
	request []byte
	clock   remoteClock
}

// dial connects and logs in. q refuses a login by hanging up, as it also does
// when it dies, so only a second hang-up counts as a refusal.
func (e endpoint) dial(ctx context.Context) (*connection, error) {
	c, err := e.dialOnce(ctx)
	if errors.Is(err, errLoginRefused) {
		return e.dialOnce(ctx)
	}
	return c, err
}

func (e endpoint) dialOnce(ctx context.Context) (*connection, error) {
	socket, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket, reader: bufio.NewReader(socket), timeout: e.timeout}
	err = c.exchange(ctx, append([]byte(e.credentials), capability, 0), func() error {
		_, err := c.reader.ReadByte()
		return err
	})
	if err == nil {
		return c, nil
	}
	c.close()
	if errors.Is(err, io.EOF) {
		return nil, errLoginRefused
	}
	return nil, err
}

func (e endpoint) open(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: e.timeout}
	dial := dialer.DialContext
	if e.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: e.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", e.address)
	if err != nil {
		return nil, networkError(err)
	}
	return socket, nil
}

// networkError marks an error as an outage, unless it is a TLS failure that a retry cannot fix.
func networkError(err error) error {
	var unverified *tls.CertificateVerificationError
	var notTLS tls.RecordHeaderError
	var operation *net.OpError
	if errors.As(err, &unverified) || errors.As(err, &notTLS) || errors.As(err, &operation) && operation.Op == "remote error" {
		return err
	}
	return down(err)
}

func (c *connection) close() { _ = c.socket.Close() } // every call was answered or has failed

// call applies the first item to the others, and returns the undecoded response.
func (c *connection) call(ctx context.Context, items ...table.Value) (response []byte, err error) {
	message := table.Of(items...)
	size := qipc.Size(message)
	if size > qipc.MaxSize {
		return nil, fmt.Errorf("the batch takes %d bytes, over q's 2 GB for a message: lower the batch size", size)
	}
	c.request = qipc.AppendSized(c.request[:0], qipc.Sync, message, size)
	err = c.exchange(ctx, c.request, func() error {
		response, err = c.awaitResponse()
		return err
	})
	return response, err
}

// callForSignal makes a call, and fails if q signals. Any other result is a success, even one that cannot be decoded.
func (c *connection) callForSignal(ctx context.Context, items []table.Value) error {
	response, err := c.call(ctx, items...)
	if err != nil {
		return err
	}
	_, err = qipc.Decode(response)
	if signal, signalled := errors.AsType[qipc.Error](err); signalled {
		return signal
	}
	return nil
}

// exchange sends request and runs receive, both within the timeout and the life of ctx.
func (c *connection) exchange(ctx context.Context, request []byte, receive func() error) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, c.close)()
	_, err := c.socket.Write(request)
	if err == nil {
		err = receive()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return down(fmt.Errorf("no answer: %w", ctx.Err()))
	}
	return networkError(err)
}

func (c *connection) awaitResponse() ([]byte, error) {
	for {
		header, err := c.reader.Peek(qipc.HeaderSize)
		if err != nil {
			return nil, err
		}
		length, kind, err := qipc.Length(header)
		if err != nil {
			return nil, err
		}
		if kind == qipc.Response {
			var response bytes.Buffer
			_, err = io.CopyN(&response, c.reader, int64(length))
			return response.Bytes(), err
		}
		_, err = c.reader.Discard(length)
		if err == nil && kind == qipc.Sync {
			// Left unanswered, the remote would wait on us while we wait on it.
			_, err = c.socket.Write(qipc.Append(nil, qipc.Response, qipc.Error("qkafka takes no calls")))
		}
		if err != nil {
			return nil, err
		}
	}
}
