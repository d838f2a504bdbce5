package pub

import (
	"context"
	"time"
)

// Drain waits until nothing is queued, limit has passed or ctx ends. It leaves
// failed deliveries for the next Flush to report.
func (p *Publisher) Drain(ctx context.Context, limit time.Duration) {
	p.producerMu.RLock()
	defer p.producerMu.RUnlock()
	if !p.closed {
		start := time.Now()
		p.await(p.isEmpty, func() bool { return time.Since(start) >= limit || ctx.Err() != nil })
	}
}
