package tape

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// The seed keeps a producer from choosing keys that collide.
var seed = rand.Uint64()

// Hash returns a hash of a key. It may read past the key, within its capacity.
func Hash(key []byte) uint64 {
	h := seed + uint64(len(key))
	for ; len(key) > 8; key = key[8:] {
		h = mix(h ^ binary.LittleEndian.Uint64(key))
	}
	var last uint64
	if cap(key) >= 8 {
		last = binary.LittleEndian.Uint64(key[:8]) & (1<<(8*uint(len(key))) - 1)
	} else {
		for i, c := range key {
			last |= uint64(c) << (8 * i)
		}
	}
	return mix(h ^ last*0xff51afd7ed558ccd)
}

func mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x, 0x9e3779b97f4a7c15)
	return hi ^ lo
}
