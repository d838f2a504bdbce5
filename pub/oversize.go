package pub

import "github.com/qkafka/qkafka/table"

// DeliverFitting publishes messages and waits for their delivery. Those that the
// producer or the broker finds too large are returned, and count as no failure.
func (p *Publisher) DeliverFitting(ms *table.Messages) (tooLarge *table.Messages, err error) {
	fitting, tooLarge := &table.Messages{Topic: ms.Topic}, &table.Messages{Topic: ms.Topic}
	for i := range ms.List {
		if isTooLarge(p.config, &ms.List[i]) {
			tooLarge.AppendFrom(ms, i)
		} else {
			fitting.AppendFrom(ms, i)
		}
	}
	batch := BatchOf(fitting)
	batch.tooLarge = tooLarge
	return tooLarge, p.Publish(batch, Delivered)
}
