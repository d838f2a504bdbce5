package ingest_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/ingest"
	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

// reshaping is down at its first write, and comes back with another column.
type reshaping struct {
	outage  time.Duration
	wasDown bool
	rows    int
}

func (*reshaping) String() string { return "reshaping" }
func (*reshaping) Close() error   { return nil }

func (*reshaping) Check() handle.RowCheck { return nil }

func (*reshaping) IsCausedByRows(context.Context, *handle.Part, error) bool { return false }

func (d *reshaping) Connect(context.Context) (handle.Target, error) {
	if !d.wasDown {
		return handle.Target{Template: table.New("j", "n")}, nil
	}
	time.Sleep(d.outage)
	return handle.Target{Template: table.New("jj", "n", "more")}, nil
}

func (d *reshaping) Write(_ context.Context, _ string, part *handle.Part, _ time.Time) error {
	if !d.wasDown {
		d.wasDown = true
		return destination.ErrDown
	}
	d.rows += part.Rows.Len()
	return nil
}

func TestWaitingForTheDestinationIsNotIdleness(t *testing.T) {
	const idle = 3 * time.Second
	b := broker.Start(t)
	topic := b.Topic(1)
	b.Produce(topic, 0, `{"n":1}`)
	alias, err := handle.New("test", map[string]string{"bootstrap.servers": b.Addr()})
	require.NoError(t, err)

	to := &reshaping{outage: idle}
	require.NoError(t, ingest.Run(t.Context(), alias, ingest.Job{
		Topics: []string{topic}, To: to, Options: option.From(nil), BatchSize: 10, StopAfter: 1, StopIdle: idle,
		Checkpoint: t.TempDir() + "/offsets", Log: slog.New(slog.DiscardHandler),
	}))
	require.Equal(t, 1, to.rows)
}
