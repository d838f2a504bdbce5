package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"

	"github.com/qkafka/qkafka/format/qipc"
)

// ingested has `qkafka ingest` deliver a trial's trades to the side, over q IPC.
// Only the rate covers the command: the other figures are the side's own.
func ingested(prepare preparer) preparer {
	return func(c *cluster) (*trial, error) {
		t, err := prepare(c)
		if err != nil {
			return nil, err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		t.env["RELAY"] = listener.Addr()
		go relayIngest(c, listener, t.env["TOPIC"].(string))
		return t, nil
	}
}

// relayIngest joins the command to a q that has dialled out, since peachq can
// listen only on every interface. q calls with each result and is answered with
// the next request, so the sync messages of each go to the other as responses.
// A failure here shows as the side's.
func relayIngest(c *cluster, listener net.Listener, topic string) {
	defer listener.Close()
	q, err := admit(listener)
	if err != nil {
		return
	}
	defer q.Close()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	cmd := child(ctx, "build/qkafka", "ingest", topic, "-b", c.addr, "--group", uniqueName(),
		"--to", "kdb://"+listener.Addr().String()+"/trade", "--function", ".bench.take")
	cmd.Stderr = nil // its log would break up the report
	if cmd.Start() != nil {
		return
	}
	go func() { _, _ = cmd.Wait(), listener.Close() }()
	command, err := admit(listener)
	if err != nil {
		return
	}
	defer command.Close()
	// q's first call only asks for a request.
	for err = respondWith(q, io.Discard); err == nil; {
		if err = respondWith(command, q); err == nil {
			err = respondWith(q, command)
		}
	}
}

func admit(listener net.Listener) (net.Conn, error) {
	peer, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	_, readErr := bufio.NewReader(peer).ReadBytes(0)
	_, writeErr := peer.Write([]byte{3})
	return peer, errors.Join(readErr, writeErr)
}

// respondWith passes on one message as a response.
func respondWith(from io.Reader, to io.Writer) error {
	header := make([]byte, qipc.HeaderSize)
	if _, err := io.ReadFull(from, header); err != nil {
		return err
	}
	length, _, err := qipc.Length(header)
	if err != nil {
		return err
	}
	header[1] = byte(qipc.Response)
	if _, err = to.Write(header); err == nil {
		_, err = io.CopyN(to, from, int64(length-len(header)))
	}
	return err
}
