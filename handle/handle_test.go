package handle_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
)

func ignore(handle.Event) error { return nil }

func TestTheEndOfAContextEndsAWait(t *testing.T) {
	rows := table.New("j", "n")
	rows.AppendRow(int64(1))
	for name, call := range map[string]func(context.Context, *handle.Alias) error{
		"publish": func(ctx context.Context, a *handle.Alias) error { return a.PublishTable(ctx, "t", rows) },
		"run":     func(ctx context.Context, a *handle.Alias) error { return a.Run(ctx, ignore) },
		"flush": func(ctx context.Context, a *handle.Alias) error {
			if err := a.Append(context.WithoutCancel(ctx), "t", rows, nil, nil); err != nil {
				return err
			}
			return a.Flush(ctx, time.Minute)
		},
		"read": func(ctx context.Context, a *handle.Alias) error {
			_, err := a.ReadTable(ctx, "t")
			return err
		},
		"metadata": func(ctx context.Context, a *handle.Alias) error {
			_, err := a.Metadata(ctx)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alias, err := handle.New("test", map[string]string{"bootstrap.servers": broker.Unreachable(t)})
			require.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			start := time.Now()
			require.ErrorIs(t, call(ctx, alias), context.DeadlineExceeded)
			require.Less(t, time.Since(start), handle.DefaultTimeout)

			alias.SetTimeout(time.Millisecond)
			_ = alias.Close() // it reports the messages that no broker took
			require.ErrorIs(t, alias.Run(t.Context(), ignore), handle.ErrClosed)
		})
	}
}

func TestABatchWhoseFunctionFailsIsHeldUntilResume(t *testing.T) {
	alias, stop := openTrades()
	defer stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	var firstOffsets []int64
	require.NoError(t, alias.SubscribeFunc("trades", func(b *handle.Batch) error {
		firstOffsets = append(firstOffsets, b.Spans()[0].First)
		if len(firstOffsets) == 1 {
			return errors.New("the disk is full")
		}
		cancel()
		return nil
	}, option.Start.Is(option.Beginning)))

	require.ErrorIs(t, alias.Run(ctx, func(event handle.Event) error {
		require.Equal(t, handle.CodeTarget, event.Notice.Code)
		require.Contains(t, event.Notice.Text, "the disk is full")
		return alias.Resume("trades")
	}), context.Canceled)
	require.Equal(t, []int64{0, 0}, firstOffsets)
}
