package pub

import "time"

// glance returns how long a wait that began at start goes without looking at its
// conditions. It grows, so that an outage costs little CPU.
func glance(start time.Time) time.Duration {
	return min(max(time.Since(start)/16, 2*time.Millisecond), 20*time.Millisecond)
}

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
	start := time.Now()
	for !p.check(done) {
		if p.check(expired) {
			return false
		}
		p.producer.Flush(glance(start))
	}
	return true
}

// awaitReport waits for the queue to gain room, and reports false if it is too late.
func (p *Publisher) awaitReport(expired func() bool) bool {
	p.mu.Lock()
	progress := p.progress
	p.mu.Unlock()
	select {
	case <-p.reported:
	case <-time.After(glance(progress)):
	}
	return !p.check(expired)
}
