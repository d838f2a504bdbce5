package pub

import "time"

// glance is how long a wait goes without looking at its conditions.
const glance = 2 * time.Millisecond

// The conditions of waits are read with p.mu held.

func (p *Publisher) isEmpty() bool { return p.queued.messages <= 0 }

// stalledSince returns a condition: the timeout has passed, both since start
// and since the last delivery.
func (p *Publisher) stalledSince(start time.Time) func() bool {
	return func() bool { return min(time.Since(start), time.Since(p.progress)) >= p.timeout() }
}

func (p *Publisher) check(condition func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return condition()
}

// await hurries deliveries until done, and reports false if expired came first.
func (p *Publisher) await(done, expired func() bool) bool {
	for !p.check(done) {
		if p.check(expired) {
			return false
		}
		p.producer.Hurry(glance)
	}
	return true
}

// awaitReport waits for the queue to gain room, and reports false if it is too late.
func (p *Publisher) awaitReport(expired func() bool) bool {
	select {
	case <-p.reported:
	case <-time.After(glance):
	}
	return !p.check(expired)
}
