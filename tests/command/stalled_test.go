package command_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

// delay is a link to q that keeps back the first call which holds the text "old".
type delay struct {
	address                 string
	taken                   atomic.Bool
	caught, release, landed chan struct{}
}

func newDelay(t *testing.T, remote string) *delay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	d := &delay{address: listener.Addr().String(), caught: make(chan struct{}), release: make(chan struct{}), landed: make(chan struct{})}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go d.relay(client, remote)
		}
	}()
	return d
}

// relay ends at any error, which the client then meets.
func (d *delay) relay(client net.Conn, remote string) {
	defer client.Close()
	server, err := net.Dial("tcp", remote)
	if err != nil {
		return
	}
	defer server.Close()
	login, _ := bufio.NewReader(client).ReadBytes(0)
	_, _ = server.Write(login)
	_, _ = io.CopyN(client, server, 1)
	for call, err := qsession.ReadMessage(client); err == nil; call, err = qsession.ReadMessage(client) {
		kept := bytes.Contains(call, []byte("old\x00")) && d.taken.CompareAndSwap(false, true)
		if kept {
			close(d.caught)
			<-d.release
		}
		_, _ = server.Write(call)
		answer, _ := qsession.ReadMessage(server)
		if kept {
			close(d.landed)
		}
		_, _ = client.Write(answer)
	}
}

func await(t *testing.T, signal <-chan struct{}) {
	t.Helper()
	eventually(t, func() bool {
		select {
		case <-signal:
			return true
		default:
			return false
		}
	})
}

func TestAWriteThatWasOnItsWayLeavesNoOlderValue(t *testing.T) {
	for name, stalls := range map[string]bool{"from a stalled member": true, "from a call that timed out": false} {
		t.Run(name, func(t *testing.T) {
			g, q := newIngestion(t, 1), qsession.Start(t)
			for n := range 5 {
				g.Produce(g.topic, 0, fmt.Sprintf(`{"id":1,"v":"old","n":%d}`, n))
			}
			q.Do("t:([id:`long$()] v:`symbol$(); n:`long$())")
			link := newDelay(t, q.Serve("127.0.0.1:0"))
			flags := []string{"--to", "kdb://" + link.address + "/t", "--format=", "--batch-size", "1",
				"-G", g.group, "-X", "session.timeout.ms=6000", "-X", "heartbeat.interval.ms=200"}
			if !stalls {
				flags = append(flags, "--call-timeout", "1s")
			}
			members := []*service{g.serve(flags...)}
			await(t, link.caught)
			if stalls {
				members[0].signal(syscall.SIGSTOP)
				members = append(members, g.serve(flags...))
			}
			g.Produce(g.topic, 0, `{"id":1,"v":"new","n":5}`)
			eventually(t, func() bool { return g.Committed(g.group, g.topic)[0] == 6 })

			close(link.release)
			await(t, link.landed)
			q.Match("([id:1#1] v:1#`new; n:1#5)", "t")
			if stalls {
				members[0].signal(syscall.SIGCONT)
				eventually(t, func() bool { return g.Members(g.group) == 2 })
			}
			for _, member := range members {
				member.stop()
			}
			q.Match("([id:1#1] v:1#`new; n:1#5)", "t")
			require.Equal(t, map[int32]int64{0: 6}, g.Committed(g.group, g.topic))
		})
	}
}
