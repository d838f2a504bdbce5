package qhost

import (
	"crypto/rand"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

// fakeQ makes the calls that kafka.q makes to open an alias.
type fakeQ struct {
	t              *testing.T
	session        *Session
	id, handle     table.Value
	address, login string
}

func openAlias(t *testing.T, brokers string) *fakeQ {
	q := &fakeQ{t: t, session: NewSession()}
	t.Cleanup(q.session.Exit)
	q.call("check", table.Sym(":pq:kafka:c1"), table.NewDict([]string{"bootstrap.servers", "group.id"}, table.String(brokers), table.String(rand.Text())))
	opened, _ := table.Items(q.call("open"))
	target, _ := table.Text(opened[1])
	parts := strings.SplitN(target, ":", 4)
	q.id, q.address, q.login = opened[0], parts[1]+":"+parts[2], parts[3]
	return q
}

func (q *fakeQ) call(name string, args ...table.Value) table.Value {
	q.t.Helper()
	request := table.Of(append([]table.Value{table.Sym(name), long(30_000)}, args...)...)
	message := qipc.Append(nil, qipc.Async, request)
	reply, _ := q.session.Call(message)
	clear(message) // as q frees it
	if reply == nil {
		return nil
	}
	items, _ := table.Items(reply)
	require.True(q.t, isSet(items[0]), "%s: %v", name, items[1])
	return items[1]
}

func (q *fakeQ) dial() *net.TCPConn {
	socket, err := net.Dial("tcp", q.address)
	require.NoError(q.t, err)
	q.t.Cleanup(func() { socket.Close() })
	require.NoError(q.t, socket.SetDeadline(time.Now().Add(time.Minute)))
	return socket.(*net.TCPConn)
}

func isAdmitted(socket net.Conn, login string) bool {
	_, _ = socket.Write([]byte(login + "\x03\x00")) // a refusal shows in the read
	_, err := io.ReadFull(socket, make([]byte, 1))
	return err == nil
}

func (q *fakeQ) attach() *net.TCPConn {
	socket := q.dial()
	require.True(q.t, isAdmitted(socket, q.login))
	raw, err := socket.SyscallConn()
	require.NoError(q.t, err)
	require.NoError(q.t, raw.Control(func(fd uintptr) { q.handle = long(int64(fd)) }))
	q.call("attach", q.id, q.handle)
	return socket
}

// ask sends a sync message, and returns the bytes of the reply's value.
func (q *fakeQ) ask(socket net.Conn, message table.Value) []byte {
	_, err := socket.Write(qipc.Append(nil, qipc.Sync, message))
	require.NoError(q.t, err)
	for {
		header := make([]byte, qipc.HeaderSize)
		_, err = io.ReadFull(socket, header)
		require.NoError(q.t, err)
		length, kind, err := qipc.Length(header)
		require.NoError(q.t, err)
		body := make([]byte, length-qipc.HeaderSize)
		_, err = io.ReadFull(socket, body)
		require.NoError(q.t, err)
		if kind == qipc.Response {
			return body
		}
	}
}

func TestEndpointRefusesAWrongToken(t *testing.T) {
	q := openAlias(t, broker.Unreachable(t))
	require.True(t, strings.HasPrefix(q.address, "127.0.0.1:"))
	for _, login := range []string{"", "qkafka:", q.login[:len(q.login)-1], q.login + "x", strings.Repeat("x", 1000)} {
		require.False(t, isAdmitted(q.dial(), login), "login %q", login)
	}
	q.dial() // one that says nothing must not keep q out
	require.True(t, isAdmitted(q.dial(), q.login))
}

func TestEndpointAdmitsOneConnection(t *testing.T) {
	q := openAlias(t, broker.Unreachable(t))
	second := q.dial()
	q.attach()
	require.False(t, isAdmitted(second, q.login))
}

func TestEndpointPublishesAndEvaluatesNothing(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	q := openAlias(t, b.Addr())
	socket := q.attach()
	for _, message := range []table.Value{table.String("1+1"), table.String("a:1"), table.Sym("a"), table.Of(table.String("exit"), long(0))} {
		require.Contains(t, string(q.ask(socket, message)), "evaluates nothing")
	}
	require.Equal(t, qipc.Append(nil, qipc.Response, nil)[qipc.HeaderSize:], q.ask(socket, table.Of(table.Sym(topic), nil, table.String("1+1"))))
	require.Equal(t, []string{"1+1"}, b.Values(topic))
}

func TestEndpointClosesOnAMalformedHeader(t *testing.T) {
	q := openAlias(t, broker.Unreachable(t))
	socket := q.attach()
	_, err := socket.Write([]byte{1, 1, 0, 0, 1, 0, 0, 0})
	require.NoError(t, err)
	_, err = socket.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	conns, _ := table.Unkeyed(q.call("conns"))
	require.Zero(t, conns.Len())
}

func TestOptionsOutliveTheRequestThatBroughtThem(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, `{"n":1}`)
	q := openAlias(t, b.Addr())
	q.attach()
	letters := &table.Dict{Keys: table.Symbols("n"), Values: table.String("e")}
	target := table.Of(table.Sym("rows"), table.Sym(""), table.Sym(""), nil, nil)
	q.call("sub", q.handle, table.Sym(topic), table.Of(target), table.NewDict([]string{"types"}, letters), nil)
	id := q.call("read", q.handle, table.Sym(topic), nil)
	var chunk []table.Value
	for len(chunk) == 0 {
		chunk, _ = table.Items(q.call("chunk", id))
	}
	rows := chunk[0].(*table.Table)
	require.EqualValues(t, 'e', rows.Columns[len(rows.Columns)-1].Letter())
}

func TestMalformedRequestsAreSignalled(t *testing.T) {
	encode := func(items ...table.Value) []byte { return qipc.Append(nil, qipc.Async, table.Of(items...)) }
	for name, request := range map[string][]byte{
		"empty":             nil,
		"cut short":         encode(table.Sym("version"), long(1))[:12],
		"unknown operation": encode(table.Sym("eval"), long(1)),
		"too few arguments": encode(table.Sym("pub"), long(1), long(3)),
		"unknown handle":    encode(table.Sym("subs"), long(1), long(3)),
	} {
		reply, _ := NewSession().Call(request)
		items, _ := table.Items(reply)
		require.Equal(t, table.BoolAtom(false), items[0], name)
	}
}
