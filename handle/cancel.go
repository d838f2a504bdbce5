package handle

import (
	"context"

	"github.com/qkafka/qkafka/kafka"
)

// cancellable returns call's result, or ctx's error if ctx ends first. A request
// to a broker cannot be withdrawn, so call then runs on, until the alias's timeout at most.
func cancellable[T any](ctx context.Context, call func() (T, error)) (T, error) {
	return cancellableWithCleanup(ctx, call, func(T) {})
}

// cancellableWithCleanup also passes to cleanup a result that comes too late.
func cancellableWithCleanup[T any](ctx context.Context, call func() (T, error), cleanup func(T)) (none T, _ error) {
	if ctx.Done() == nil {
		return call() // q and C never cancel, and so do not pay for a goroutine
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var value T
	done := make(chan error)
	go func() {
		err := kafka.Recovered(func() (err error) {
			value, err = call()
			return err
		})
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				cleanup(value)
			}
		}
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// cancellableErr is cancellable for a call that returns only an error.
func cancellableErr(ctx context.Context, call func() error) error {
	_, err := cancellable(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}
