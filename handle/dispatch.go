package handle

import (
	"context"

	"github.com/qkafka/qkafka/internal/option"
)

// batchFunc is the Host of a subscription that SubscribeFunc made.
type batchFunc func(*Batch) error

// SubscribeFunc subscribes process to a topic, or to a pattern that starts with ^.
// Run and Dispatch call it with each batch. If it returns nil the batch is accepted,
// and may be committed. Otherwise the batch is held, with a Notice, until Resume.
// What process publishes with the batch's Outputs is delivered before the commit.
func (a *Alias) SubscribeFunc(topic string, process func(*Batch) error, settings ...option.Setting) error {
	return a.Subscribe(SubscribeRequest{Topic: topic, Targets: []Target{{}}, Options: option.Of(settings...).Dict(), Host: batchFunc(process)})
}

// Ready returns a channel that gets a token when Dispatch may have events.
func (a *Alias) Ready() <-chan struct{} { return a.events.ready }

// Dispatch runs one round of events on the caller's goroutine, and does not wait
// for more. A batch of SubscribeFunc goes to its function, and any other event to
// onEvent. An error from onEvent or the end of ctx cuts the round short, and is returned.
func (a *Alias) Dispatch(ctx context.Context, onEvent func(Event) error) error {
	a.Begin()
	for ctx.Err() == nil {
		event, more := a.Next()
		if !more {
			return nil
		}
		if err := a.dispatchEvent(event, onEvent); err != nil {
			a.events.Wake() // events may be left
			return err
		}
	}
	a.events.Wake()
	return ctx.Err()
}

func (a *Alias) dispatchEvent(event Event, onEvent func(Event) error) error {
	b := event.Batch
	if b == nil {
		return onEvent(event)
	}
	process, ok := b.Host.(batchFunc)
	if !ok {
		return onEvent(event)
	}
	if err := Recovered(func() error { return process(b) }); err != nil {
		a.Finish(b, 0, err) // which queues a notice
	} else {
		a.Finish(b, len(b.Parts), nil)
	}
	return nil
}

// Run calls Dispatch whenever there are events, until it fails, ctx ends or the
// alias is closed. It never returns nil.
func (a *Alias) Run(ctx context.Context, onEvent func(Event) error) error {
	for {
		closed := a.events.isStopped() // read first, so that the notices of Close are dispatched
		if err := a.Dispatch(ctx, onEvent); err != nil {
			return err
		}
		if closed {
			return ErrClosed
		}
		select {
		case <-a.Ready():
		case <-ctx.Done():
		}
	}
}
