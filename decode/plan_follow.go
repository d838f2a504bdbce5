package decode

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/format/protobuf"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func wordAt(at unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(at, i))[:])
}

func byteAt(at unsafe.Pointer, i int) byte { return *(*byte)(unsafe.Add(at, i)) }

func putWordAt(at unsafe.Pointer, i int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(at, i))[:], word)
}

// follow writes messages to the rows that reserve made, and returns how many it wrote before one
// differed from the plan. This is where most of a batch's time goes.
//
// It has no bounds checks. Each step starts inside its message and reads less than a window past the
// end, and a message with less capacity than that after it is left to the caller.
func (p *plan) follow(list []table.Message, buffer []byte) int {
	for row := range list {
		m := &list[row]
		start := m.Start + int64(max(m.KeyLen, 0))
		if m.ValueLen < 0 || start < 0 || start+int64(m.ValueLen)+int64(len(window{})) > int64(cap(buffer)) {
			return row
		}
		at := unsafe.Add(unsafe.Pointer(unsafe.SliceData(buffer)), start)
		if !followSteps(&p.steps[0], at, unsafe.Add(at, m.ValueLen), row) {
			return row
		}
	}
	return len(list)
}

// followSteps reads the message between two pointers, by the steps from s on. A value need not check
// what comes after it, since the next step's fixed bytes do.
func followSteps(s *planStep, at, end unsafe.Pointer, row int) bool {
	for ; ; s = (*planStep)(unsafe.Add(unsafe.Pointer(s), unsafe.Sizeof(*s))) {
		if uintptr(at) > uintptr(end) || wordAt(at, 0)&s.mask[0] != s.fixed[0] || wordAt(at, 8)&s.mask[1] != s.fixed[1] {
			return false
		}
		at = unsafe.Add(at, s.fixedLen)
		word := wordAt(at, 0)
		switch s.encoding {
		case endOfMessage:
			return at == end

		case jsonFloat:
			var sign uint64
			if byte(word) == '-' {
				sign, at, word = 1<<63, unsafe.Add(at, 1), wordAt(at, 1)
			}
			marks := tape.NonDigits(word)
			next := marks & (marks - 1)
			if marks&0x80 != 0 || byte(word) == '0' && marks&0x8000 == 0 {
				return false // no digit, or a leading zero
			}
			whole := int(uint(bits.TrailingZeros64(marks|1<<63)) >> 3)
			if next == 0 || byteAt(at, whole) != '.' {
				value, size := readFloat(at)
				if size == 0 {
					return false
				}
				putWordAt(s.out, 8*row, math.Float64bits(value)|sign)
				at = unsafe.Add(at, size)
				continue
			}
			// The whole number is in one word, so remove the point and read the digits together.
			size, before := bits.TrailingZeros64(next)>>3, (marks^(marks-1))>>8
			places := size - 1 - whole
			if places == 0 {
				return false
			}
			digits := tape.Digits(word&before|word>>8&^before, size-1)
			putWordAt(s.out, 8*row, math.Float64bits(float64(int64(digits))/floatPowers[places&7])|sign)
			at = unsafe.Add(at, size)

		case jsonLong:
			var negative uint64
			if byte(word) == '-' {
				negative, at, word = 1, unsafe.Add(at, 1), wordAt(at, 1)
			}
			marks := tape.NonDigits(word)
			if marks&0x80 != 0 || byte(word) == '0' && marks&0x8000 == 0 {
				return false // no digit, or a leading zero
			}
			var value uint64
			var size int
			if marks != 0 {
				size = bits.TrailingZeros64(marks) >> 3
				value = tape.Digits(word, size)
			} else {
				value = tape.Digits(word, 8)
				word = wordAt(at, 8)
				more := tape.CountDigits(word)
				value, size = appendDigits(value, word, more), 8+more
				if more == 8 {
					word = wordAt(at, 16)
					more = min(tape.CountDigits(word), maxDigits-16)
					value, size = appendDigits(value, word, more), 16+more
				}
				if value > s.most {
					return false
				}
			}
			value = value ^ -negative + negative
			if s.epochs != nil {
				stored, ok := s.epochs.Stored(value)
				if !ok {
					return false
				}
				value = stored
			}
			putWordAt(s.out, 8*row, value)
			at = unsafe.Add(at, size)

		case jsonBool:
			const trueText, falseText = 0x65757274, 0x65736c6166
			value := word >> 4 & 1 // t has this bit, and f does not
			if word<<((24+8*value)&63) != [2]uint64{falseText << 24, trueText << 32}[value] {
				return false
			}
			*(*byte)(unsafe.Add(s.out, row)) = byte(value)
			at = unsafe.Add(at, 5-value)

		case jsonTimestamp:
			seconds := wordAt(at, 16) ^ ('.'<<24 | '0'<<16 | '0'<<8 | ':')
			tens, units := byte(seconds>>8), byte(seconds>>16)
			if word != s.minute[0] || wordAt(at, 8) != s.minute[1] || byte(seconds) != 0 || tens > 5 || units > 9 {
				value, size := s.readNewMinute((*[32]byte)(at))
				if size == 0 {
					return false
				}
				putWordAt(s.out, 8*row, uint64(value))
				at = unsafe.Add(at, size)
				continue
			}
			value, size := uint64(s.minuteStart)+uint64(tens*10+units)*1e9, len("2024-01-02T10:57:42")
			if byte(seconds>>24) == 0 {
				word = wordAt(at, 20)
				marks := tape.NonDigits(word)
				places, ninth := bits.TrailingZeros64(marks)>>3, uint64(byteAt(at, 28)-'0')
				if places == 0 {
					return false
				}
				// Trailing zeros are often left out, so a branch on the ninth digit would be mispredicted.
				hasNinth := uint64(places>>3) & ((ninth - 10) >> 63)
				value += tape.Digits(word&(marks&-marks>>7-1), 8)*10 + ninth&-hasNinth
				size = 20 + places + int(hasNinth)
			}
			putWordAt(s.out, 8*row, value)
			at = unsafe.Add(at, size)
			if byteAt(at, 0) == 'Z' {
				at = unsafe.Add(at, 1)
			}

		case jsonText:
			used := s.used
			for {
				if used > s.room || uintptr(at) > uintptr(end) {
					return false
				}
				plain, more := json.PlainPrefix(word)
				putWordAt(s.chars, used, plain)
				if !more {
					break
				}
				used, at, word = used+8, unsafe.Add(at, 8), wordAt(at, 8)
			}
			size := json.PlainLength(word)
			s.endText(row, used+size)
			at = unsafe.Add(at, size)

		case rawDouble:
			putWordAt(s.out, 8*row, word)
			at = unsafe.Add(at, 8)

		case rawFloat:
			binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(s.out, 4*row))[:], uint32(word))
			at = unsafe.Add(at, 4)

		case avroBool:
			if byte(word) > 1 {
				return false
			}
			*(*byte)(unsafe.Add(s.out, row)) = byte(word)
			at = unsafe.Add(at, 1)

		case avroEnum:
			index := int(byte(word) >> 1)
			if word&0x81 != 0 || index >= len(s.symbols) || s.used+len(s.symbols[index]) > s.room {
				return false
			}
			used := s.used + copy(unsafe.Slice((*byte)(s.chars), s.room)[s.used:], s.symbols[index])
			putWordAt(s.chars, used, 0)
			s.endText(row, used)
			at = unsafe.Add(at, 1)

		case avroInt, avroLong, protobufLong:
			stops, size := ^word&highBits, 9
			value := joinVarint(word & (stops ^ (stops - 1)))
			if stops != 0 {
				size = bits.TrailingZeros64(stops)>>3 + 1
			} else if last := wordAt(at, 8); last&0x80 == 0 {
				value |= last & 0x7f << 56
			} else if last&0xff00 == 0x100 {
				value, size = value|last&0xff<<56, 10
			} else {
				return false
			}
			if s.encoding != protobufLong {
				stored, ok := s.scale.Stored(int64(value>>1) ^ -int64(value&1))
				if !ok {
					return false
				}
				value = uint64(stored)
			}
			if value+s.most > 2*s.most {
				return false
			}
			if s.encoding == avroInt {
				binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(s.out, 4*row))[:], uint32(value))
			} else {
				putWordAt(s.out, 8*row, value)
			}
			at = unsafe.Add(at, size)

		case protobufTimestamp:
			// The usual form is a length, a tag, five bytes of seconds, a tag and up to five of nanos.
			nanos := wordAt(at, 8)
			stops := ^nanos & highBits
			size := 9 + bits.TrailingZeros64(stops)>>3
			seconds := joinVarint(word >> 16 & 0xffffffffff)
			nanos = joinVarint(nanos & (stops ^ (stops - 1)))
			value := seconds*1e9 + nanos - table.EpochNanos
			if word&0xff8080808080ffff != 0x1000808080800800|uint64(size-1) || size > 13 || nanos >= 1e9 || seconds >= 1<<33 {
				value, size = protobuf.ReadTimestamp((*[32]byte)(at)[:], 0)
				if size < 0 {
					return false
				}
			}
			putWordAt(s.out, 8*row, value)
			at = unsafe.Add(at, size)

		case avroText, protobufText:
			// The length must take one byte, which Avro doubles.
			size := int(word & 0xff)
			if s.encoding == avroText {
				size = int(bits.RotateLeft8(byte(size), -1) | byte(size)&0x80)
			}
			at = unsafe.Add(at, 1)
			used := s.used + size
			if size > 0x7f || used > s.room || uintptr(at)+uintptr(size) > uintptr(end) {
				return false
			}
			for ; size >= 8; size, at = size-8, unsafe.Add(at, 8) {
				word = wordAt(at, 0)
				if hasNUL(word) {
					return false
				}
				putWordAt(s.chars, used-size, word)
			}
			beyond := ^uint64(0) << (8 * size & 63)
			word = wordAt(at, 0)
			if hasNUL(word | beyond) {
				return false
			}
			putWordAt(s.chars, used-size, word&^beyond)
			s.endText(row, used)
			at = unsafe.Add(at, size)
		}
	}
}

// endText ends a row's text at used bytes. The byte there is already NUL, in case it is a symbol.
func (s *planStep) endText(row, used int) {
	s.used = used + s.terminator
	*(*int)(unsafe.Add(s.out, row*int(unsafe.Sizeof(used)))) = s.used
}

func hasNUL(word uint64) bool { return (word-lowBits)&^word&highBits != 0 }

// joinVarint joins the low seven bits of each byte of a word.
func joinVarint(word uint64) uint64 {
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4
}

// maxDigits is the most digits that always fit in a uint64.
const maxDigits = 19

var floatPowers = [8]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// appendDigits returns value followed by the first count digits of a word, 0 to 8 of them.
func appendDigits(value, word uint64, count int) uint64 {
	return value*tape.Powers[count&15] + tape.Digits(word<<uint(64-8*count), 8)
}

// readFloat reads digits, and perhaps a point and more digits. The size is 0 unless one division gives
// the correctly rounded result.
func readFloat(at unsafe.Pointer) (_ float64, size int) {
	digits, size := readDigits(at, 0)
	places := 0
	if byteAt(at, size) == '.' {
		digits, places = readDigits(unsafe.Add(at, size+1), digits)
		if places == 0 || size+places > maxDigits {
			return 0, 0
		}
		size += 1 + places
	}
	if digits > 1<<53 {
		return 0, 0
	}
	return float64(int64(digits)) / float64(int64(tape.Powers[places])), size
}

// readDigits returns value followed by up to 16 digits, and their count.
func readDigits(at unsafe.Pointer, value uint64) (uint64, int) {
	word := wordAt(at, 0)
	count := tape.CountDigits(word)
	value = appendDigits(value, word, count)
	if count < 8 {
		return value, count
	}
	word = wordAt(at, 8)
	count = tape.CountDigits(word)
	return appendDigits(value, word, count), 8 + count
}

// readNewMinute reads a timestamp and remembers its minute. The size is 0 if it cannot.
func (s *planStep) readNewMinute(text *[32]byte) (stored int64, size int) {
	const minute = 60e9
	stored, size = s.column.convert.LeadingTimestamp(text)
	if size > 0 {
		s.minute = [2]uint64{binary.LittleEndian.Uint64(text[:]), binary.LittleEndian.Uint64(text[8:])}
		s.minuteStart = stored - (stored%minute+minute)%minute
	}
	return stored, size
}
