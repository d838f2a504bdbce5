package main

import "github.com/qkafka/qkafka/tests/bench/trade"

type tally struct {
	rows     int
	checksum int64
}

// sink decodes messages into columns, which it sums and reuses a batch at a
// time, as the hosts of qkafka sum and release theirs.
type sink struct {
	tally
	decode          decoder
	decoded         trade.Trade
	times, size, id []int64
	sym             []string
	px, bid, ask    []float64
	// Keeps the sinks of two workers out of one cache line.
	_ [64]byte
}

func (s *sink) add(message []byte) error {
	t := &s.decoded
	*t = trade.Trade{}
	if err := s.decode(message, t); err != nil {
		return err
	}
	s.times, s.sym = append(s.times, t.Time.UnixNano()), append(s.sym, t.Sym)
	s.px, s.bid, s.ask = append(s.px, t.Px), append(s.bid, t.Bid), append(s.ask, t.Ask)
	s.size, s.id = append(s.size, t.Size), append(s.id, t.ID)
	s.rows++
	return nil
}

// sum adds the columns to the checksum of trade.go, as the C host does, and empties them.
func (s *sink) sum() {
	open, total := trade.Open.UnixNano(), int64(0)
	for i, sym := range s.sym {
		cents := int64(100*(s.px[i]+2*s.bid[i]+4*s.ask[i]) + 0.5)
		total += s.times[i] - open + int64(sym[0]) + int64(len(sym)) + cents + 3*s.size[i] + s.id[i]
	}
	s.checksum += total
	s.times, s.sym, s.size, s.id = s.times[:0], s.sym[:0], s.size[:0], s.id[:0]
	s.px, s.bid, s.ask = s.px[:0], s.bid[:0], s.ask[:0]
}
