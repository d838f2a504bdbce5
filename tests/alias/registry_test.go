package alias

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

func TestAvroWaitsForItsRegistryAndSkipsNothing(t *testing.T) {
	s, server := newScene(t, 1), registrytest.StartOrForward(t)
	server.Demand("Basic dTpw")
	h := s.host(cfg{registry.URLKey: server.URL, "basic.auth.user.info": "u:p"})
	rows := table.New("j", "n")
	for n := range 3 {
		rows.AppendRow(n)
	}
	require.ErrorContains(t, h.Append(t.Context(), s.topic, rows, parse(t, `{"encode":"avro"}`), nil), "`register`")
	require.NoError(t, h.Append(t.Context(), s.topic, rows, parse(t, `{"encode":"avro","register":true}`), nil))

	server.SetDown(true)
	g := h.subscribe(s.topic, `{"decode":"avro","ignore_errors":true}`)
	assert.Contains(t, h.awaitNotice(kafka.CodeRegistry).Text, "503")
	assert.Error(t, failure(h.tryRead(s.topic, "")))
	assert.Zero(t, g.count)

	server.SetDown(false)
	assert.Equal(t, span(0, 3), longs(g.await(3), "n"))
	assert.Equal(t, span(0, 3), longs(h.read(s.topic, ""), "n"))
}

func TestRegistryTakesAddedColumns(t *testing.T) {
	s, server := newScene(t, 1), registrytest.StartOrForward(t)
	h := s.host(cfg{registry.URLKey: server.URL})
	narrow, wide := table.New("j", "n"), table.New("jCb", "n", "note", "ok")
	narrow.AppendRow(0)
	wide.AppendRow(1, "x", true)
	register := `{"encode":"avro","register":true}`
	require.NoError(t, h.Append(t.Context(), s.topic, narrow, parse(t, register), nil))
	server.KeepBackward(t, s.topic+"-value")
	require.NoError(t, h.Append(t.Context(), s.topic, wide, parse(t, register), nil))
	g := h.subscribe(s.topic, `{"decode":"avro"}`)
	assert.Equal(t, span(0, 2), longs(g.await(2), "n"))
}
