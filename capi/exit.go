package main

// #include "bridge.h"
import "C"

import (
	"sync"

	"github.com/qkafka/qkafka/handle"
)

// registerExitHandler has exit() close the open aliases. Call it only after an
// alias has created a Kafka client, as qkafka_at_exit requires.
var registerExitHandler = sync.OnceFunc(func() {
	if C.qkafka_register_exit_handler() != 0 {
		printNotice(&handle.Notice{Code: handle.CodeLibrary, Text: "no exit handler could be set, so only qk_close delivers and commits"})
	}
})

// qkafkaExit closes every alias. It does not wait for a running target, which may
// be what called exit. It runs no callback, whose user pointer may have been freed.
//
//export qkafkaExit
func qkafkaExit() {
	var group sync.WaitGroup
	for _, c := range conns.all() {
		group.Go(func() {
			err := handle.Recovered(func() error {
				defer c.reportRemainingNotices(printNotice)
				return c.closeAlias()
			})
			if err != nil {
				printNotice(&handle.Notice{Code: handle.CodeLibrary, Text: err.Error()})
			}
		})
	}
	group.Wait()
}
