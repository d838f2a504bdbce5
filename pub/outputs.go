package pub

import "github.com/qkafka/qkafka/kafka"

// counted is the messages of one kafka.Outputs that have had no report yet.
// They share a ticket, so that those of many small calls are reported together.
type counted struct {
	outputs *kafka.Outputs
	pending int
}

// count adds messages to outputs, and returns the ticket to queue them under.
func (p *Publisher) count(outputs *kafka.Outputs, messages int) uint64 {
	outputs.Add(messages)
	p.mu.Lock()
	defer p.mu.Unlock()
	ticket, known := p.ticketOf[outputs]
	if !known {
		p.lastTicket++
		ticket = p.lastTicket
		p.ticketOf[outputs], p.counted[ticket] = ticket, &counted{outputs: outputs}
	}
	p.counted[ticket].pending += messages
	return ticket
}

// uncount tells the outputs behind a ticket, if it has any, what became of some messages.
func (p *Publisher) uncount(ticket uint64, messages int, failure error) {
	if ticket == 0 || messages == 0 {
		return
	}
	p.mu.Lock()
	c := p.counted[ticket]
	if c != nil {
		c.pending -= messages
		if c.pending == 0 {
			delete(p.counted, ticket)
			delete(p.ticketOf, c.outputs)
		}
	}
	p.mu.Unlock()
	if c != nil {
		c.outputs.Done(messages, failure)
	}
}

// failCounted tells all outputs that their pending messages will never be delivered.
func (p *Publisher) failCounted(failure error) {
	p.mu.Lock()
	dropped := p.counted
	p.counted, p.ticketOf = nil, nil
	p.mu.Unlock()
	for _, c := range dropped {
		c.outputs.Done(c.pending, failure)
	}
}
