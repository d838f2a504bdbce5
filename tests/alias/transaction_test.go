package alias

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func TestGoTargetsAndTransactPublishOnlyWhatCommits(t *testing.T) {
	t.Parallel()
	b := broker.Start(t)
	in, out, group := b.Topic(1), b.Topic(1), b.Group()
	a, err := handle.New("pipeline", map[string]string{"bootstrap.servers": b.Addr(), "group.id": group, "transactional.id": group})
	require.NoError(t, err)
	defer a.Close()
	a.SetTimeout(30 * time.Second)
	publish := func(n int64, outputs *handle.Outputs) error {
		rows := table.New("j", "n")
		rows.AppendRow(n)
		return a.Append(context.Background(), out, rows, nil, outputs)
	}
	errRefused := errors.New("refused")
	require.ErrorIs(t, a.Transact(nil, func(o *handle.Outputs) error { return errors.Join(publish(-2, o), errRefused) }), errRefused)
	require.NoError(t, a.Transact(nil, func(o *handle.Outputs) error { return publish(-1, o) }))

	// The last batch fails while those before it still wait for their transaction.
	const accepted = 50
	want := []string{`{"n":-1}`}
	for n := range accepted {
		want = append(want, `{"n":`+strconv.Itoa(n)+`}`)
	}
	b.Produce(in, 0, want...)
	require.NoError(t, a.Subscribe(handle.SubscribeRequest{
		Topic: in, Targets: []handle.Target{{}}, Options: option.Of(option.Commit.Is("transaction"), option.MaxPerWake.Is(1)).Dict(),
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.ErrorIs(t, a.Run(ctx, func(event handle.Event) error {
		if event.Batch == nil {
			return nil
		}
		offset := event.Batch.Spans()[0].First
		err := publish(offset, event.Batch.Outputs)
		if offset == accepted {
			err = errRefused
		}
		a.Finish(event.Batch, 0, err)
		return err
	}), errRefused)
	require.NoError(t, a.Close())
	require.Eventually(t, func() bool {
		return b.Committed(group, in)[0] == accepted && slices.Equal(want, b.Values(out))
	}, 30*time.Second, 20*time.Millisecond)
}
