// Package load publishes a file. One that can be read twice is checked whole
// first, and a load succeeds only if it had records and all were delivered.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/load/records"
)

var errInterrupted = errors.New("interrupted")

// File publishes a file's records, and closes the alias to learn what became of
// them. reading has the options of package records, and publishing those of a publish.
func File(ctx context.Context, alias *handle.Alias, topic string, file *os.File, reading, publishing *option.Set) error {
	sent := 0
	err := eachParcel(ctx, alias, topic, file, reading, publishing, func(outgoing *handle.Outgoing, count int) error {
		// A pipe may never end, so a failure cannot wait for the close to be told.
		if alias.HasUndelivered() {
			return fmt.Errorf("stopped early; %d records had been queued", sent)
		}
		// An interrupt takes effect between batches, so that the count of sent records is exact.
		if err := alias.Publish(context.WithoutCancel(ctx), outgoing, handle.Queued); err != nil {
			return fmt.Errorf("%w; %d records were queued before these", err, sent)
		}
		sent += count
		return nil
	})
	var refused *publishError
	switch lost := alias.Close(); {
	case errors.Is(lost, handle.ErrTimedOut):
		return errors.Join(err, fmt.Errorf("%w (is the broker up, and has it a topic %s?)", lost, topic))
	case lost != nil || err == nil || errors.As(err, &refused):
		return errors.Join(err, lost)
	case sent == 0:
		return fmt.Errorf("%w; nothing was published", err)
	default:
		return fmt.Errorf("%w; records already sent: %d", err, sent)
	}
}

// publishError is a failure after which part of a outgoing may have been sent.
type publishError struct{ error }

func eachParcel(ctx context.Context, alias *handle.Alias, topic string, file *os.File, reading, publishing *option.Set, send func(*handle.Outgoing, int) error) error {
	options := records.ParseOptions(reading)
	packer, err := newPacker(alias, topic, options, publishing)
	if err := errors.Join(reading.Err(), err); err != nil {
		return err
	}
	options.BareInfinity = packer.decoding != nil
	reader := records.NewReader(file, options)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		reader, err = checked(ctx, file, info.Size(), options, packer)
		if err != nil {
			return err
		}
	}
	return eachBatch(ctx, reader, func(batch *records.Batch) error {
		outgoing, err := packer.pack(batch)
		if err != nil {
			return err
		}
		if err := send(outgoing, len(batch.Lines)); err != nil {
			return &publishError{err}
		}
		return nil
	})
}

// checked returns a reader of a file whose every record is fit to send. What is
// added to the file meanwhile is left out, since it was not checked.
func checked(ctx context.Context, file *os.File, size int64, options records.Options, packer *packer) (*records.Reader, error) {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	content := func() io.Reader { return io.NewSectionReader(file, start, size-start) }
	reader := records.NewReader(content(), options)
	reader.StartFirstPass()
	defer packer.rehearse()()
	for again := true; again; again = reader.Restart(content()) {
		if err := packer.forgetTypes(); err != nil {
			return nil, err
		}
		if err := eachBatch(ctx, reader, func(batch *records.Batch) error {
			_, err := packer.pack(batch)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

// eachBatch reads on another core, which also lets a signal end the wait for a pipe.
func eachBatch(ctx context.Context, reader *records.Reader, use func(*records.Batch) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches, ended := make(chan *records.Batch), make(chan error, 1)
	go func() {
		batch, err := reader.Next()
		for ; err == nil; batch, err = reader.Next() {
			select {
			case batches <- batch:
			case <-ctx.Done():
				return
			}
		}
		ended <- err
	}()
	for empty := true; ; empty = false {
		select {
		case batch := <-batches:
			if err := use(batch); err != nil {
				return err
			}
		case err := <-ended:
			switch {
			case !errors.Is(err, io.EOF):
				return err
			case empty:
				return reader.WhyEmpty()
			default:
				return nil
			}
		case <-ctx.Done():
			return errInterrupted
		}
	}
}
