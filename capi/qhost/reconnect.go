package qhost

import "github.com/qkafka/qkafka/table"

func opReconnect(s *Session, c *conn, args []table.Value) (table.Value, error) {
	return nil, c.alias.ReconnectWith(args[0], s.outputs.Load())
}
