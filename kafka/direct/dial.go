package direct

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"
)

// backoff is a wait that doubles with each failure, up to a limit.
type backoff struct{ first, most time.Duration }

func (b backoff) after(failures int) time.Duration {
	return min(b.first<<min(max(failures-1, 0), 16), b.most)
}

// dialer opens connections to brokers as cfg's socket and TLS keys say.
type dialer struct {
	network                 string
	timeout                 time.Duration
	keepAlive, noDelay      bool
	receiveBytes, sendBytes int
	reconnect               backoff
	tls                     *tlsClient // nil for plain text

	mu      sync.Mutex
	outages map[string]outage // by address
}

type outage struct {
	failures int
	retryAt  time.Time
}

func (c cfg) dialer() (d *dialer, untranslated string) {
	d = &dialer{
		network:   map[string]string{"any": "tcp", "v4": "tcp4", "v6": "tcp6"}[c.values["broker.address.family"]],
		timeout:   c.millis("socket.connection.setup.timeout.ms"),
		keepAlive: c.isOn("socket.keepalive.enable"), noDelay: c.isOn("socket.nagle.disable"),
		receiveBytes: int(c.number("socket.receive.buffer.bytes")), sendBytes: int(c.number("socket.send.buffer.bytes")),
		outages: map[string]outage{},
	}
	// Otherwise the waits between requests are the only ones.
	if c.Given("reconnect.backoff.ms") != "" || c.Given("reconnect.backoff.max.ms") != "" {
		d.reconnect = backoff{c.millis("reconnect.backoff.ms"), c.millis("reconnect.backoff.max.ms")}
	}
	if strings.HasSuffix(c.values["security.protocol"], "ssl") {
		d.tls, untranslated = newTLSClient(c)
	}
	return d, untranslated
}

func (d *dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	d.mu.Lock()
	last := d.outages[address]
	d.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Until(last.retryAt)):
	}
	conn, err := d.connect(ctx, address)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil {
		d.outages[address] = outage{last.failures + 1, time.Now().Add(d.reconnect.after(last.failures + 1))}
		return nil, err
	}
	delete(d.outages, address)
	return newDivertingConn(conn), nil
}

func (d *dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, d.network, address)
	if err != nil {
		return nil, err
	}
	socket := conn.(*net.TCPConn)
	err = d.tune(socket)
	if err == nil && d.tls != nil {
		conn, err = d.tls.handshake(ctx, socket, address)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return conn, nil
}

func (d *dialer) tune(socket *net.TCPConn) error {
	err := errors.Join(socket.SetKeepAlive(d.keepAlive), socket.SetNoDelay(d.noDelay))
	if d.receiveBytes > 0 {
		err = errors.Join(err, socket.SetReadBuffer(d.receiveBytes))
	}
	if d.sendBytes > 0 {
		err = errors.Join(err, socket.SetWriteBuffer(d.sendBytes))
	}
	return err
}
