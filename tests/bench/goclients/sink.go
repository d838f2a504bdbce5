package main

import (
	"time"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

// batchRows is small enough for the columns to stay in cache.
const batchRows = 8192

// sink decodes messages into columns, which it sums and reuses a batch at a
// time, as the hosts of qkafka sum and release theirs.
type sink struct {
	openers, want, rows int
	checksum            int64
	// unmarked leaves the marks to the client.
	unmarked bool

	decode          decoder
	decoded         trade.Trade
	times, size, id []int64
	sym             []string
	px, bid, ask    []float64
}

func (s *sink) full() bool { return s.rows >= s.want }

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
	if len(s.id) == batchRows || s.full() {
		s.sumBatch()
	}
	switch {
	case s.unmarked:
	case s.rows == s.openers:
		mark("start")
	case s.full():
		mark("stop")
	}
	return nil
}

func (s *sink) sumBatch() {
	for i := range s.id {
		t := trade.Trade{
			Time: time.Unix(0, s.times[i]), Sym: s.sym[i], Px: s.px[i],
			Size: s.size[i], Bid: s.bid[i], Ask: s.ask[i], ID: s.id[i],
		}
		s.checksum += t.Checksum()
	}
	s.times, s.sym, s.size, s.id = s.times[:0], s.sym[:0], s.size[:0], s.id[:0]
	s.px, s.bid, s.ask = s.px[:0], s.bid[:0], s.ask[:0]
}
