package pub

import "time"

// pollInterval returns the time between checks for a wait that began at start.
// It grows, so that an outage costs little CPU.
func pollInterval(start time.Time) time.Duration {
	return min(max(time.Since(start)/16, 2*time.Millisecond), 20*time.Millisecond)
}

// The conditions of waits are read with p.mu held.

func (p *Publisher) isEmpty() bool { return p.queued.messages <= 0 }

// stalledSince returns a condition: the timeout has passed, both since start
// and since the last delivery.
func (p *Publisher) stalledSince(start time.Time) func() bool {
	return func() bool { return min(time.Since(start), time.Since(p.lastProgress)) >= p.timeout() }
}

func (p *Publisher) check(condition func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return condition()
}

// await flushes the producer until done is true. It returns false if expired is true first.
func (p *Publisher) await(done, expired func() bool) bool {
	start := time.Now()
	for !p.check(done) {
		if p.check(expired) {
			return false
		}
		p.producer.Flush(pollInterval(start))
	}
	return true
}

// awaitReport waits briefly for a delivery report, which frees room in the queue.
// It returns false once expired is true.
func (p *Publisher) awaitReport(expired func() bool) bool {
	p.mu.Lock()
	lastProgress := p.lastProgress
	p.mu.Unlock()
	select {
	case <-p.reported:
	case <-time.After(pollInterval(lastProgress)):
	}
	return !p.check(expired)
}
