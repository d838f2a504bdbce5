package decode

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

// window is the input from the start of a member or field. It is long enough for all that the inner
// loops read of one, and may run past the end of the message.
type window [128]byte

// word returns the eight bytes at i, which is below 64 wherever it is called.
func (w *window) word(i int) uint64 { return binary.LittleEndian.Uint64(w[i&63:]) }

func (w *window) at(i int) byte { return w[i&127] }

// appendMembersFast is the inner loop of the fast path, where most of a batch's time goes. From
// src[i:] it stores members while each has a known, short key, a short value with no escapes, and a
// column with spare capacity. The caller handles the input that is left.
//
// It returns the last field stored and an index. If atMember is set, that is the start of the first
// member not stored. Otherwise it is the end of the last value, or -1 for a malformed string.
//
// For speed, it reads eight bytes at a time and inlines its helpers by hand.
func (fs *fields) appendMembersFast(prev *field, src []byte, i, row int) (_ *field, _ int, atMember bool) {
	for i+len(window{}) <= cap(src) {
		w := (*window)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), i))
		low, high := w.word(0), w.word(8)
		f := prev.next
		if f == nil || !f.matchesPrefix(low, high) {
			if f != nil {
				prev.misses++
				prev.next = nil
			}
			var rest uint64
			key, long := json.PlainPrefix(w.word(1))
			if long {
				rest, _ = json.PlainPrefix(w.word(9))
			}
			for slot := tape.HashWords(key, rest); ; slot++ {
				f = fs.slots[slot&uint64(len(fs.slots)-1)]
				if f == nil {
					return prev, i, true
				} else if f.matchesPrefix(low, high) {
					break
				}
			}
			// Stop predicting the next key if keys come in no order: wrong guesses cost more than
			// right ones save.
			if prev.misses < 8+fs.objectCount/64 {
				prev.next = f
			}
		}
		c, start := f.onlyColumn, len(f.key)+len(`"":`)
		if c == nil || f.inIgnoreList || f.lastObject == fs.objectCount || start > 16 && (start > 32 || !f.matchesLongKey(src, i)) {
			break
		}
		if w.at(start) == ' ' {
			start++
		}

		v, left, end := c.vec, len(src)-i, 0
		if c.shortcut == takesSymbol || c.shortcut == takesString {
			size := json.PlainLength(w.word(start + 1))
			if size == 8 {
				size += json.PlainLength(w.word(start + 9))
			}
			end = start + size + 2
			if w.at(start) != '"' || w.at(end-1) != '"' || end >= left {
				if c.shortcut == takesString && w.at(start) == '"' && start < left {
					f.lastObject = fs.objectCount
					return f, c.putQuoted(src, i+start, row), false
				}
				break
			}
			if c.hidden {
				goto appended
			}
			text := v
			if c.shortcut == takesString {
				text = v.Elem
			}
			used := len(text.Data)
			if c.rows != row || used+17 > cap(text.Data) || len(v.Ends) == cap(v.Ends) {
				break
			}
			buf := (*[17]byte)(text.Data[used : used+17])
			*(*[16]byte)(buf[:]) = [16]byte(w[(start+1)&63:])
			buf[size] = 0
			if c.shortcut == takesSymbol {
				size++
			}
			text.Data = text.Data[:used+size]
			v.Ends = v.Ends[:len(v.Ends)+1]
			v.Ends[len(v.Ends)-1] = used + size
		} else {
			var stored uint64
			switch c.shortcut {
			case takesFloat, takesLong, takesSmallLong:
				var negative uint64
				word := w.word(start)
				if byte(word) == '-' {
					negative, start = 1, start+1
					word = w.word(start)
				}
				marks := tape.NonDigits(word)
				whole, scale := bits.TrailingZeros64(marks)>>3, uint64(1)
				point := w.at(start+whole) == '.'
				if whole == 0 || byte(word) == '0' && whole > 1 || point && c.shortcut != takesFloat {
					return prev, i, true
				}
				switch next := marks & (marks - 1); {
				case !point && whole < 8:
					stored, end = tape.Digits(word, whole), start+whole
				case point && next != 0:
					// The whole number is in one word, so remove the point and read the digits
					// together.
					size, before := bits.TrailingZeros64(next)>>3, (marks^(marks-1))>>8
					stored, end = tape.Digits(word&before|word>>8&^before, size-1), start+size
					scale = tape.Powers[(size-1-whole)&7]
					if scale == 1 {
						return prev, i, true
					}
				default:
					stored, end = tape.Digits(word, whole), start+whole
					if point {
						end++
					}
					word = w.word(end)
					more := tape.CountDigits(word)
					if more > 0 {
						stored, end = stored*tape.Powers[more]+tape.Digits(word, more), end+more
					}
					if point && more == 0 || stored > 1<<53 {
						return prev, i, true
					} else if point {
						scale = tape.Powers[more]
					}
				}
				if after := w.at(end); after != ',' && after != '}' {
					return prev, i, true
				}
				if c.shortcut == takesFloat {
					stored = math.Float64bits(float64(int64(stored))/float64(int64(scale))) | negative<<63
				} else {
					stored = stored ^ -negative + negative
				}
			case takesTimestamp:
				timestamp, size := c.convert.LeadingTimestamp((*[32]byte)(w[(start+1)&63:]))
				stored, end = uint64(timestamp), start+size+2
				if size == 0 || w.at(start) != '"' || w.at(end-1) != '"' {
					return prev, i, true
				}
			default:
				if c.shortcut != takesSent || start >= left || w.at(start) == 'n' {
					return prev, i, true
				}
				stop := c.putSent(src, i+start, row)
				if stop == 0 {
					return prev, i, true
				}
				end = stop - i
				if stop < 0 || end >= min(left, len(w)-1) {
					f.lastObject = fs.objectCount
					return f, stop, false
				}
				goto appended
			}
			used := 8 * (row - c.first + 1)
			if end >= left || used > c.nullsUntil && (c.rows != row || used > cap(v.Data)) {
				if c.hidden && end < left {
					goto appended
				}
				break
			}
			v.Data = v.Data[:used]
			binary.LittleEndian.PutUint64(v.Data[used-8:], stored)
		}

	appended:
		c.rows, f.lastObject, prev = row+1, fs.objectCount, f
		if w.at(end) != ',' {
			return prev, i + end, false
		}
		i += end + 1
		if w.at(end+1) == ' ' {
			i++
		}
	}
	return prev, i, true
}
