package kafka

import "sync"

// Outputs counts the messages that one batch's targets have published, so that
// the batch is committed only once they are delivered. Any goroutine may call it.
type Outputs struct {
	settled func()

	mu      sync.Mutex
	pending int
	failure error
}

// NewOutputs returns an empty count. settled is called, with no lock of the
// count held, when the last pending message is delivered or the first one fails.
func NewOutputs(settled func()) *Outputs { return &Outputs{settled: settled} }

// Add counts messages that are about to be queued.
func (o *Outputs) Add(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending += count
}

// Done says that count messages were delivered or, given an error, never will be.
func (o *Outputs) Done(count int, err error) {
	o.mu.Lock()
	o.pending -= count
	firstFailure := err != nil && o.failure == nil
	if firstFailure {
		o.failure = err
	}
	changed := firstFailure || o.pending == 0
	o.mu.Unlock()
	if changed {
		o.settled()
	}
}

// State returns how many messages are still on their way, and the first failure.
func (o *Outputs) State() (pending int, failure error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.pending, o.failure
}
