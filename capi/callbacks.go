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

// callback is a host's function, nil for the default, and its last argument.
type callback[F any] struct {
	function F
	user     unsafe.Pointer
}

// textCallback is a qk_statcb or a qk_milestonecb, which C takes for one type.
type textCallback = callback[C.qk_statcb]

type callbacks struct {
	errors                   callback[C.qk_errcb]
	rejects                  callback[C.qk_rejectcb]
	stats, caughtUp, reached textCallback
}

// milestone returns the callback that an option asks for, if it is such an option.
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

// tell gives a notice to errcb.
func (c *conn) tell(n *handle.Notice) {
	listener := c.currentCallbacks().errors
	if listener.function == nil {
		printNotice(n)
		return
	}
	var l loan
	defer l.end()
	C.qkafka_run_errcb(listener.function, c.handle, C.qk_notice{
		code: l.text(n.Code), text: l.text(n.Text), topic: l.text(n.Topic),
		partition: C.int32_t(n.ID), offset: C.int64_t(n.Offset),
	}, listener.user)
}

func printNotice(n *handle.Notice) {
	fmt.Fprintf(os.Stderr, "kafka %s: %s\n", n.Code, strings.ReplaceAll(n.Text, "\n", "; "))
}

func (c *conn) tellText(listener textCallback, text string) {
	if listener.function != nil {
		var l loan
		defer l.end()
		C.qkafka_run_textcb(listener.function, c.handle, l.text(text), listener.user)
	}
}

// store gives rejectcb the rejects that q would keep in the named table.
func (c *conn) store(name string, rejects *table.Table) error {
	keeper := c.currentCallbacks().rejects
	if keeper.function == nil {
		c.reportRejects(rejects)
		return nil
	}
	var l loan
	defer l.end()
	lent := l.table(rejects)
	return l.ask("rejectcb", func(why *C.qk_error) C.int {
		return C.qkafka_run_rejectcb(keeper.function, c.handle, l.text(name), lent, keeper.user, why)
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
