// Package trade defines the benchmark's messages. Trade i is the same in every
// process, so whatever a side reports can be checked against it.
package trade

import (
	"math"
	"strconv"
	"time"
)

// Trade is one message.
type Trade struct {
	Time time.Time `json:"time" avro:"time"`
	Sym  string    `json:"sym" avro:"sym"`
	Px   float64   `json:"px" avro:"px"`
	Size int64     `json:"size" avro:"size"`
	Bid  float64   `json:"bid" avro:"bid"`
	Ask  float64   `json:"ask" avro:"ask"`
	ID   int64     `json:"id" avro:"id"`
}

// Open is when trading starts. The checksum counts time from it.
var Open = time.Date(2026, time.January, 5, 9, 30, 0, 0, time.UTC)

// Symbols are 500 names of 2 to 5 letters.
var Symbols = func() []string {
	symbols := make([]string, 500)
	for i := range symbols {
		name := []byte{'A' + byte(i%26), 'A' + byte(i/26)}
		for more := scramble(i) % 4; more > 0; more-- {
			name = append(name, 'A'+byte(scramble(i)>>(8*more)%26))
		}
		symbols[i] = string(name)
	}
	return symbols
}()

func scramble(i int) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x := uint64(i+1) * odd
	x = (x ^ x>>31) * odd
	return x ^ x>>29
}

// Nth returns trade i. Values vary in length, so no decoder can learn positions.
func Nth(i int) Trade {
	const spacing = 2000 // ns
	a, b := scramble(i), scramble(^i-1)
	cents, spread := 100+a%200_000, 1+a>>32%20
	return Trade{
		Time: Open.Add(time.Duration(uint64(i)*spacing + b%spacing)),
		Sym:  Symbols[a>>40%uint64(len(Symbols))],
		Px:   float64(cents) / 100,
		Size: int64(1 + b>>20%(10<<(b>>60))),
		Bid:  float64(cents-spread) / 100,
		Ask:  float64(cents+spread) / 100,
		ID:   1_000_000_000 + int64(i),
	}
}

// AppendJSON appends the trade as a message.
func (t *Trade) AppendJSON(dst []byte) []byte {
	dst = t.Time.AppendFormat(append(dst, `{"time":"`...), time.RFC3339Nano)
	dst = append(append(dst, `","sym":"`...), t.Sym...)
	dst = strconv.AppendFloat(append(dst, `","px":`...), t.Px, 'f', -1, 64)
	dst = strconv.AppendInt(append(dst, `,"size":`...), t.Size, 10)
	dst = strconv.AppendFloat(append(dst, `,"bid":`...), t.Bid, 'f', -1, 64)
	dst = strconv.AppendFloat(append(dst, `,"ask":`...), t.Ask, 'f', -1, 64)
	dst = strconv.AppendInt(append(dst, `,"id":`...), t.ID, 10)
	return append(dst, '}')
}

// Checksum draws on every field. It is summed over rows, so their order is free,
// and 90 million fit in a q long. The C and q hosts repeat it.
func (t *Trade) Checksum() int64 {
	cents := int64(math.Round(100 * (t.Px + 2*t.Bid + 4*t.Ask)))
	nanos := t.Time.UnixNano() - Open.UnixNano()
	return nanos + int64(t.Sym[0]) + int64(len(t.Sym)) + cents + 3*t.Size + t.ID
}
