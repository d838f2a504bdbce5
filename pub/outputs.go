package pub

import "github.com/qkafka/qkafka/kafka"

// pendingOutputs is the messages of one kafka.Outputs that await a delivery report. They
// share a ticket, so that one report can cover the messages of many small calls.
type pendingOutputs struct {
	outputs *kafka.Outputs
	pending int
}

// addOutputs adds messages to outputs, and returns the ticket to queue them under.
func (p *Publisher) addOutputs(outputs *kafka.Outputs, messages int) uint64 {
	outputs.Add(messages)
	p.mu.Lock()
	defer p.mu.Unlock()
	ticket, known := p.ticketOf[outputs]
	if !known {
		p.lastTicket++
		ticket = p.lastTicket
		p.ticketOf[outputs], p.pendingOutputs[ticket] = ticket, &pendingOutputs{outputs: outputs}
	}
	p.pendingOutputs[ticket].pending += messages
	return ticket
}

// finishOutputs tells a ticket's Outputs, if it has one, that some messages were delivered or failed.
func (p *Publisher) finishOutputs(ticket uint64, messages int, failure error) {
	if ticket == 0 || messages == 0 {
		return
	}
	p.mu.Lock()
	c := p.pendingOutputs[ticket]
	if c != nil {
		c.pending -= messages
		if c.pending == 0 {
			delete(p.pendingOutputs, ticket)
			delete(p.ticketOf, c.outputs)
		}
	}
	p.mu.Unlock()
	if c != nil {
		c.outputs.Done(messages, failure)
	}
}

// failOutputs tells all outputs that their pending messages will never be delivered.
func (p *Publisher) failOutputs(failure error) {
	p.mu.Lock()
	dropped := p.pendingOutputs
	p.pendingOutputs, p.ticketOf = nil, nil
	p.mu.Unlock()
	for _, c := range dropped {
		c.outputs.Done(c.pending, failure)
	}
}
