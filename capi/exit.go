package main

// #include "bridge.h"
import "C"

import (
	"sync"

	"github.com/qkafka/qkafka/handle"
)

// watchExit is called once an alias has a client, as qkafka_at_exit requires.
var watchExit = sync.OnceFunc(func() {
	if C.qkafka_watch_exit() != 0 {
		printNotice(&handle.Notice{Code: handle.CodeLibrary, Text: "no exit handler could be set, so only qk_close delivers and commits"})
	}
})

// qkafkaExit waits for no target, since the exit may come from inside one, and runs
// no callback, since what the host gave as user may be gone.
//
//export qkafkaExit
func qkafkaExit() {
	var group sync.WaitGroup
	for _, c := range conns.all() {
		group.Go(func() {
			err := handle.Recovered(func() error {
				defer c.tellRemaining(printNotice)
				return c.shut()
			})
			if err != nil {
				printNotice(&handle.Notice{Code: handle.CodeLibrary, Text: err.Error()})
			}
		})
	}
	group.Wait()
}
