package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// callback is a host's function and the user pointer to pass to it. A nil
// function selects the default behaviour.
type callback[F any] struct {
	function F
	user     unsafe.Pointer
}

// textCallback is a qk_statcb or a qk_milestonecb. They have the same C type.
type textCallback = callback[C.qk_statcb]

type callbacks struct {
	errors                   callback[C.qk_errcb]
	rejects                  callback[C.qk_rejectcb]
	stats, caughtUp, reached textCallback
}

// milestone returns the callback for the option caughtup or reached. It returns
// false for any other option.
func (all callbacks) milestone(option string) (textCallback, bool) {
	switch option {
	case "caughtup":
		return all.caughtUp, true
	case "reached":
		return all.reached, true
	default:
		return textCallback{}, false
	}
}

func (c *conn) currentCallbacks() callbacks {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.callbacks
}

func setCallback(h C.qk_handle, e *C.qk_error, set func(*callbacks)) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		set(&c.callbacks)
		return nil
	})
}

//export qkafkaSetErrcb
func qkafkaSetErrcb(h C.qk_handle, function C.qk_errcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return setCallback(h, e, func(all *callbacks) { all.errors = callback[C.qk_errcb]{function, user} })
}

//export qkafkaSetRejectcb
func qkafkaSetRejectcb(h C.qk_handle, function C.qk_rejectcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return setCallback(h, e, func(all *callbacks) { all.rejects = callback[C.qk_rejectcb]{function, user} })
}

//export qkafkaSetStatcb
func qkafkaSetStatcb(h C.qk_handle, function C.qk_statcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return setCallback(h, e, func(all *callbacks) { all.stats = textCallback{function, user} })
}

//export qkafkaSetCaughtupcb
func qkafkaSetCaughtupcb(h C.qk_handle, function C.qk_statcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return setCallback(h, e, func(all *callbacks) { all.caughtUp = textCallback{function, user} })
}

//export qkafkaSetReachedcb
func qkafkaSetReachedcb(h C.qk_handle, function C.qk_statcb, user unsafe.Pointer, e *C.qk_error) C.qk_status {
	return setCallback(h, e, func(all *callbacks) { all.reached = textCallback{function, user} })
}

// runErrcb passes a notice to errcb, or prints it if the host has set none.
func (c *conn) runErrcb(n *handle.Notice) {
	cb := c.currentCallbacks().errors
	if cb.function == nil {
		printNotice(n)
		return
	}
	var mem arena
	defer mem.free()
	C.qkafka_run_errcb(cb.function, c.handle, C.qk_notice{
		code: mem.text(n.Code), text: mem.text(n.Text), topic: mem.text(n.Topic),
		partition: C.int32_t(n.ID), offset: C.int64_t(n.Offset),
	}, cb.user)
}

func printNotice(n *handle.Notice) {
	fmt.Fprintf(os.Stderr, "kafka %s: %s\n", n.Code, strings.ReplaceAll(n.Text, "\n", "; "))
}

func (c *conn) runTextCallback(cb textCallback, text string) {
	if cb.function != nil {
		var mem arena
		defer mem.free()
		C.qkafka_run_textcb(cb.function, c.handle, mem.text(text), cb.user)
	}
}

// runRejectcb passes rejected messages to rejectcb, or to errcb if the host has
// set none. name is the table in which a q host would store them.
func (c *conn) runRejectcb(name string, rejects *table.Table) error {
	rejectcb := c.currentCallbacks().rejects
	if rejectcb.function == nil {
		c.reportRejects(rejects)
		return nil
	}
	var mem arena
	defer mem.free()
	rows := mem.table(rejects)
	return mem.call("rejectcb", func(why *C.qk_error) C.int {
		return C.qkafka_run_rejectcb(rejectcb.function, c.handle, mem.text(name), rows, rejectcb.user, why)
	})
}

func (c *conn) reportRejects(rejects *table.Table) {
	for i := range rejects.Len() {
		partition := handle.Partition{Topic: string(rejects.Column("topic").Bytes(i)), ID: int32(rejects.Column("partition").Int(i))}
		c.alias.Notify(handle.Notice{
			Code: handle.CodeDecode, Text: string(rejects.Column("error").Bytes(i)),
			Position: handle.Position{Partition: partition, Offset: rejects.Column("offset").Int(i)},
		})
	}
}
