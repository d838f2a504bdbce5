package qsession

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
)

// Serve lets clients call q at a loopback address, whose port may be 0, and
// returns that address. When q exits they are cut off and the port is closed.
//
// peachq's own -p binds every interface, and would let the network run code
// here. So q dials out once, and each client's calls are relayed down that link.
func (s *Session) Serve(address string) string {
	s.t.Helper()
	link := s.dialOut()
	listener, err := net.Listen("tcp", address)
	require.NoError(s.t, err)
	go func() {
		<-s.exited
		_ = listener.Close()
		_ = link.Close()
	}()
	go func() {
		var turn sync.Mutex
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, link, &turn)
		}
	}()
	return listener.Addr().String()
}

func (s *Session) dialOut() net.Conn {
	s.t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(s.t, err)
	defer listener.Close()
	require.NoError(s.t, listener.SetDeadline(time.Now().Add(Patience)))
	opened := s.Begin(fmt.Sprintf(".qsession.link:hopen`:%s", listener.Addr()))
	link, err := listener.Accept()
	require.NoError(s.t, err)
	require.NoError(s.t, admit(link))
	_, err = opened()
	require.NoError(s.t, err)
	return link
}

// admit answers a handshake, whatever its credentials.
func admit(peer net.Conn) error {
	_, err := bufio.NewReader(peer).ReadBytes(0)
	if err == nil {
		_, err = peer.Write([]byte{3})
	}
	return err
}

// relay passes on whole messages only, so a client that dies leaves the link sound.
func relay(client, link net.Conn, turn *sync.Mutex) {
	defer client.Close()
	for err := admit(client); err == nil; {
		var message []byte
		if message, err = ReadMessage(client); err != nil {
			return
		}
		turn.Lock()
		if _, err = link.Write(message); err == nil {
			message, err = ReadMessage(link)
		}
		turn.Unlock()
		if err == nil {
			_, err = client.Write(message)
		}
	}
}

// ReadMessage reads one whole q IPC message.
func ReadMessage(from io.Reader) ([]byte, error) {
	header := make([]byte, qipc.HeaderSize)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	length, _, err := qipc.Length(header)
	if err != nil {
		return nil, err
	}
	message := append(header, make([]byte, length-len(header))...)
	_, err = io.ReadFull(from, message[len(header):])
	return message, err
}
