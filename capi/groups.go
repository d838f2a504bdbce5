package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/qkafka/qkafka/table"
)

//export qkafkaGroups
func qkafkaGroups(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		return exportResult(out, func() (*table.Table, error) { return c.alias.Groups(context.Background()) })
	})
}
