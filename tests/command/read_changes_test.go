package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestReadPrintsTheRowsThatChangeEventsLeave(t *testing.T) {
	g := newIngestion(t, 1)
	g.change(`1 {"op":"c","after":{"id":1,"qty":1,"note":"one"}}`)
	g.change(`2 {"op":"c","after":{"id":2,"qty":2,"note":"two"}}`)
	g.change(`1 {"op":"u","after":{"id":1,"qty":5,"note":"__debezium_unavailable_value"}}`)
	g.change(`2 {"op":"d","before":{"id":2},"after":null}`)
	g.change(`3 {"op":"c","after":{"id":3,"qty":7,"note":"new"}}`)
	read := "read " + g.topic + " --cdc debezium "
	for flags, want := range map[string]string{
		"--meta none --format csv":   "id,qty,note\n1,5,one\n3,7,new\n",
		"--meta none --format json":  `{"id":1,"qty":5,"note":"one"}` + "\n" + `{"id":3,"qty":7,"note":"new"}` + "\n",
		"--select qty --format csv":  "qty\n5\n7\n",
		"--select id --filter qty=7": `{"id":3}` + "\n",
		"--count":                    "2\n",
		"--count --filter qty=1":     "0\n",
	} {
		assert.Equal(t, want, looked(t, g.Broker, read+flags), flags)
	}
	for flags, want := range map[string]string{
		"--follow":                    "read it without following",
		"--format raw --filter qty=1": "use --format json",
	} {
		refusal := run(t, "", nil, strings.Fields(read+flags+" -b "+g.Addr())...)
		assert.Equal(t, 1, refusal.Status, flags)
		assert.Contains(t, refusal.Stderr, want, flags)
	}
}

func TestReadPrintsTheRowsThatTombstonesLeave(t *testing.T) {
	g := newIngestion(t, 1)
	g.change(`1 {"qty":1}`)
	g.change(`2 {"qty":2}`)
	g.ProduceRecords(&kgo.Record{Topic: g.topic, Key: []byte(`{"id":1}`)})
	assert.Equal(t, "id,qty\n2,2\n", looked(t, g.Broker, "read "+g.topic+" --keydecode json --tombstones delete --select id,qty --format csv"))
}
