// Package load publishes a file. A regular file is checked in full before anything
// is sent, and a load succeeds only if it had records and all were delivered.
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
func File(ctx context.Context, alias *handle.Alias, topic string, file *os.File, reading, publishing *option.Set, raw RawLines) error {
	sent := 0
	err := encodeFile(ctx, alias, topic, file, reading, publishing, raw, func(messages *handle.Outgoing, count int) error {
		// A pipe may never end, so a failed delivery must stop the load now.
		if alias.HasUndelivered() {
			return fmt.Errorf("stopped early; %d records had been queued", sent)
		}
		// An interrupt takes effect between batches, so that the count of sent records is exact.
		if err := alias.Publish(context.WithoutCancel(ctx), messages, handle.Queued); err != nil {
			return fmt.Errorf("%w; %d records were queued before these", err, sent)
		}
		sent += count
		return nil
	})
	var refused *publishError
	switch closeErr := alias.Close(); {
	case errors.Is(closeErr, handle.ErrTimedOut):
		return errors.Join(err, fmt.Errorf("%w (is the broker up, and has it a topic %s?)", closeErr, topic))
	case closeErr != nil || err == nil || errors.As(err, &refused):
		return errors.Join(err, closeErr)
	case sent == 0:
		return fmt.Errorf("%w; nothing was published", err)
	default:
		return fmt.Errorf("%w; records already sent: %d", err, sent)
	}
}

// publishError is a failure after which part of a batch may have been sent.
type publishError struct{ error }

func encodeFile(ctx context.Context, alias *handle.Alias, topic string, file *os.File, reading, publishing *option.Set, raw RawLines, send func(*handle.Outgoing, int) error) error {
	options := records.ParseOptions(reading)
	if err := errors.Join(reading.Err(), raw.check(options.Format, publishing)); err != nil {
		return err
	}
	encoder, err := newEncoder(alias, topic, options, publishing)
	if err != nil {
		return err
	}
	if options.Format == records.Raw {
		encoder.raw = &raw
	}
	options.BareInfinity = encoder.decoding != nil
	reader := records.NewReader(file, options)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		reader, err = checkFile(ctx, file, info.Size(), options, encoder)
		if err != nil {
			return err
		}
	}
	return eachBatch(ctx, reader, func(batch *records.Batch) error {
		messages, err := encoder.encode(batch)
		if err != nil {
			return err
		}
		defer messages.Release()
		if err := send(messages, len(batch.Lines)); err != nil {
			return &publishError{err}
		}
		return nil
	})
}

// checkFile checks that every record can be sent, and returns a reader at the first. What is
// added to the file meanwhile is left out, since it was not checked.
func checkFile(ctx context.Context, file *os.File, size int64, options records.Options, encoder *encoder) (*records.Reader, error) {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	content := func() io.Reader { return io.NewSectionReader(file, start, size-start) }
	reader := records.NewReader(content(), options)
	reader.StartFirstPass()
	defer encoder.suspendRegistering()()
	for again := true; again; again = reader.Restart(content()) {
		if err := encoder.resetDecoder(); err != nil {
			return nil, err
		}
		if err := eachBatch(ctx, reader, encoder.check); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

// eachBatch reads on another goroutine, which also lets a signal end the wait for a pipe.
// use may not keep the batch.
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
			batch.Release()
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
