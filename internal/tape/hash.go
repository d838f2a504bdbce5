package tape

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// The seeds keep a producer from choosing keys that collide.
var seeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// Hash returns a hash of a key. It may read past the key, within its capacity.
func Hash(key []byte) uint64 {
	var h uint64
	for ; len(key) > 16; key = key[16:] {
		h = HashWords(h^binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[8:]))
	}
	size := len(key)
	if cap(key) < 16 {
		key = append(make([]byte, 0, 16), key...)
	}
	low, high := uint64(1)<<(8*size)-1, uint64(1)<<(8*max(size-8, 0))-1
	return HashWords(h^binary.LittleEndian.Uint64(key[:8])&low, binary.LittleEndian.Uint64(key[8:16])&high)
}

// HashWords is Hash for a key of up to 16 bytes, padded with zeros to two words.
func HashWords(low, high uint64) uint64 {
	hi, lo := bits.Mul64(low^seeds[0], high^seeds[1])
	return hi ^ lo>>32
}
