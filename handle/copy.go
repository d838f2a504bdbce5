package handle

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/table"
)

// CopyTo writes the rest of the read to w, and decodes the next chunk meanwhile.
// Rows that came before a failure or a cancellation are written whole. progress
// is called at least ten times a second, with the rows so far and the value of Progress.
func (r *Read) CopyTo(ctx context.Context, w text.Writer, progress func(rows int, share float64)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chunks, written := make(chan *table.Table, 1), make(chan error, 1)
	go func() {
		written <- writeAll(w, chunks)
		stop()
	}()
	err := r.sendAll(ctx, chunks, progress)
	close(chunks)
	return cmp.Or(<-written, err)
}

// Drain runs a read that is Undecoded to its end, and calls progress as CopyTo does.
func (r *Read) Drain(ctx context.Context, progress func(share float64)) error {
	return r.sendAll(ctx, nil, func(_ int, share float64) { progress(share) })
}

func (r *Read) sendAll(ctx context.Context, chunks chan<- *table.Table, progress func(int, float64)) error {
	for rows := 0; ctx.Err() == nil; progress(rows, r.Progress()) {
		chunk, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case chunk != nil:
			rows += chunk.Rows.Len()
			select {
			case chunks <- chunk.Rows:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func writeAll(w text.Writer, chunks <-chan *table.Table) error {
	for rows := range chunks {
		if err := cmp.Or(w.Write(rows), w.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// Progress returns the share of the read that has been fetched, from 0 to 1.
func (r *Read) Progress() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read.Progress()
}
