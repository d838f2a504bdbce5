package qhost

import (
	"context"
	"errors"
	"time"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// askTimeoutAfter is how long a sync publish waits before it asks q for the current
// .kafka.TIMEOUT. Calls carry that value, but messages on the handle do not.
const askTimeoutAfter = 50 * time.Millisecond

// serve handles one message on the handle: (topic;msgkey;data), to publish.
func (c *conn) serve(kind qipc.Kind, message []byte) {
	publish := func(mode handle.PublishMode) error {
		return handle.Recovered(func() error { return c.publishMessage(message, mode) })
	}
	if kind != qipc.Sync {
		if err := publish(handle.Detached); err != nil {
			c.refuseAsync("an async publish was refused: " + oneLine(err))
		}
		return
	}
	c.replySync(func() table.Value {
		timer := time.AfterFunc(askTimeoutAfter, func() { logPanic(c.askForTimeout) })
		defer timer.Stop()
		if err := publish(handle.Delivered); err != nil {
			return qipc.Error(signalOf(err))
		}
		return nil
	})
}

// refuseAsync tells errcb why an async message was not queued. q cannot signal that
// to a target that sent the message, so the running batch is failed here.
func (c *conn) refuseAsync(why string) {
	c.alias.Notify(handle.Notice{Code: handle.CodeDelivery, Position: handle.Nowhere, Text: why})
	if outputs := c.session.outputs.Load(); outputs != nil {
		outputs.Done(0, errors.New(why))
	}
}

func (c *conn) askForTimeout() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wakes.inSyncCall {
		c.endpoint.send(qipc.Async, table.Of(table.String(".kafka.i.sendTimeout"), nil))
	}
}

func (c *conn) publishMessage(message []byte, mode handle.PublishMode) error {
	value, err := qipc.Decode(message)
	if err != nil {
		return err
	}
	if text, isText := table.Text(value); value == nil || isText && text == "" {
		return nil // h[] and h"" are how q users wait for a handle
	}
	args, _ := table.Items(value)
	if _, isText := table.Text(value); isText || len(args) != 3 {
		return table.TypeErrorf("a Kafka handle takes (topic;msgkey;data) and evaluates nothing, got %s", table.Describe(value))
	}
	return c.publishBytes(args, mode)
}

func (c *conn) publishBytes(args []table.Value, mode handle.PublishMode) error {
	topic, options, err := specOf(args[0])
	if err != nil {
		return err
	}
	batch, err := handle.EncodeBytes(topic, args[1], args[2], option.From(options))
	if err != nil {
		return err
	}
	defer batch.Release()
	batch.Outputs = c.session.outputs.Load()
	return c.alias.Publish(context.Background(), batch, mode)
}

func opPub(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	c.endpoint.readSent(c)
	return nil, c.publishBytes(args, handle.Queued)
}

func opAppend(s *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, options, err := specOf(args[0])
	if err != nil {
		return nil, err
	}
	rows, err := rowsOf(args[1])
	if err != nil {
		return nil, err
	}
	c.endpoint.readSent(c)
	return nil, c.alias.Append(context.Background(), topic, rows, options, s.outputs.Load())
}

func opFlush(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	limit, err := millisOf("ms", args[0])
	if err != nil {
		return nil, err
	}
	c.endpoint.readSent(c)
	return nil, c.alias.Flush(context.Background(), limit)
}

func opUndelivered(_ *Session, c *conn, _ []table.Value) (table.Value, error) {
	c.endpoint.readSent(c)
	return qipc.Rows(c.alias.Undelivered()), nil
}
