package main

import (
	"fmt"
	"net/http/httptest"
	"sync"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/tests/bench/trade"
	"github.com/qkafka/qkafka/tests/bench/trade/tradepb"
)

func schemasCase() benchCase {
	return benchCase{
		name: "schemas", headline: rate,
		sides: []side{
			{"c-avro", oursC, "avro", withRegistry(gatedAs("avro", times(1)))},
			{"c-protobuf", oursC, "protobuf", withRegistry(gatedAs("protobuf", times(1)))},
			{"peer-avro", goClients, "avro", gatedAs("avro", times(1))},
			{"peer-protobuf", goClients, "protobuf", gatedAs("protobuf", times(1))},
		},
		targets: []target{
			{metric: rate, side: "c-avro", against: "peer-avro", atLeast: 2},
			{metric: rate, side: "c-protobuf", against: "peer-protobuf", atLeast: 2},
		},
	}
}

// registryURL starts a registry that lasts as long as the harness.
var registryURL = sync.OnceValue(func() string {
	// The order gives the ids in trade's frames.
	server := &registrytest.Server{}
	server.Add("avro", registry.Avro, trade.AvroSchema)
	server.Add("protobuf", registry.Protobuf, tradepb.Schema)
	return httptest.NewServer(server.Handler()).URL
})

// withRegistry is for our sides alone: the baselines have their schema built in.
func withRegistry(prepare preparer) preparer {
	return func(c *cluster) (*trial, error) {
		t, err := prepare(c)
		if err == nil {
			t.env["CFG"] = fmt.Sprintf("%s %s=%s", t.env["CFG"], registry.URLKey, registryURL())
		}
		return t, err
	}
}
