package decode

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/qkafka/qkafka/format/avro"
	"github.com/qkafka/qkafka/table"
)

// shortcutsOf returns a bit set of the column shortcuts under which appendAvroFieldsFast can store
// this type.
func shortcutsOf(t *avro.Type) uint8 {
	switch {
	case t.Kind == avro.Double:
		return 1 << takesFloat
	case t.Kind == avro.Integer && t.Column == table.Long:
		return 1<<takesLong | 1<<takesSmallLong
	case t.Kind == avro.Integer && t.Column == table.Timestamp:
		return 1 << takesTimestamp
	case t.Kind == avro.String && t.Elem == table.Char:
		return 1<<takesString | 1<<takesSymbol
	default:
		return 0
	}
}

// appendAvroFieldsFast is the inner loop of Avro's fast path. Starting at steps[n] and src[i:], it
// stores doubles, longs, timestamps and short strings eight bytes at a time, with no function calls.
// It stops at any other value, or at a column that is full or has nulls to catch up on, and returns
// the step and the index in src where it stopped.
//
// It saves about a tenth of the time of BenchmarkAvroTrade.
func appendAvroFieldsFast(steps []avroStep, n int, src []byte, i, row int, objectCount uint64) (int, int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; uint(n) < uint(len(steps)) && i+len(window{}) <= cap(src); n++ {
		s := &steps[n]
		f := s.field
		if f == nil || f.removed {
			break
		}
		c := f.onlyColumn
		if c == nil || s.shortcuts>>(c.shortcut&7)&1 == 0 || c.rows != row || c.hidden {
			break
		}
		w, end := (*window)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), i)), 0
		if s.null >= 0 {
			end = 1
			if int(w[0]) != 2-s.null {
				break
			}
		}
		v, word := c.vec, w.word(end)
		if c.shortcut == takesSymbol || c.shortcut == takesString {
			size, chars := int(word&0xff>>1), v
			mask := uint64(1)<<(8*size&63) - 1
			text := word >> 8 & mask
			if v.Elem != nil {
				chars = v.Elem
			}
			// The length must be from 0 to 7, and the text hold no NUL.
			used, items := len(chars.Data), len(v.Ends)
			end += 1 + size
			if word&0xf1 != 0 || (text-ones)&^text&tops&mask != 0 || i+end > len(src) ||
				used+8 > cap(chars.Data) || items == cap(v.Ends) {
				break
			}
			binary.LittleEndian.PutUint64(chars.Data[used:used+8], text)
			if c.shortcut == takesSymbol {
				size++
			}
			chars.Data, v.Ends = chars.Data[:used+size], v.Ends[:items+1]
			v.Ends[items] = used + size
		} else {
			if c.shortcut == takesFloat {
				end += 8
			} else {
				stops, ninth := ^word&tops, uint64(0)
				if stops != 0 {
					word, end = word&(stops^(stops-1)), end+bits.TrailingZeros64(stops)>>3+1
				} else {
					ninth, end = uint64(w.at(end+8)), end+9
					if ninth >= 0x80 {
						break
					}
				}
				// Join the varint's groups of seven bits.
				word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
				word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
				word = word&0x000000000fffffff | word&0x0fffffff00000000>>4 | ninth<<56
				stored, ok := s.scale.Stored(int64(word>>1) ^ -int64(word&1))
				if !ok || word > 1<<54 && c.shortcut == takesSmallLong {
					break
				}
				word = uint64(stored)
			}
			used := len(v.Data)
			if i+end > len(src) || used+8 > cap(v.Data) {
				break
			}
			v.Data = v.Data[:used+8]
			binary.LittleEndian.PutUint64(v.Data[used:], word)
		}
		c.rows, f.lastObject, i = row+1, objectCount, i+end
	}
	return n, i
}
