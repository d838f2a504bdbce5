package main

// #include "bridge.h"
import "C"

//export qkafkaReconnect
func qkafkaReconnect(h C.qk_handle, cfg C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		changes := args.object("cfg", cfg)
		if args.err != nil {
			return args.err
		}
		return c.alias.ReconnectWith(changes, outputsOf(C.qkafka_outputs()))
	})
}
