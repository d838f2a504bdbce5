package qipc

// A compressed message is its header, its uncompressed length, and then steps in groups of
// eight. Each group starts with a byte of flags, low bit first. A clear flag means one
// literal byte. A set flag means a back-reference of two bytes: the hash of an earlier
// pair of bytes, and how many more to copy after that pair.
const (
	stepsAt       = HeaderSize + 4
	stepsPerGroup = 8
	pairSize      = 2
)

// decompress returns the uncompressed message, with a zeroed header.
func decompress(message []byte) ([]byte, error) {
	if len(message) < stepsAt {
		return nil, malformed("the compressed message has no length")
	}
	steps, size := message[stepsAt:], readUint32(message[HeaderSize:], isBigEndian(message))
	if size > MaxSize || !expandsTo(steps, size) {
		return nil, malformed("the compressed data does not expand to the %d bytes it claims", size)
	}
	plain := make([]byte, size)
	var pairs [256]int // where the last pair with each hash began
	var flags byte
	in, out, hashed := 0, HeaderSize, HeaderSize
	for step := 0; out < size; step, flags = step+1, flags>>1 {
		if step%stepsPerGroup == 0 {
			flags = steps[in]
			in++
		}
		repeat, more := flags&1 != 0, 0
		if repeat {
			from := pairs[steps[in]]
			if from == 0 {
				return nil, malformed("the compressed data repeats bytes that it has not given")
			}
			more = int(steps[in+1])
			for i := range pairSize + more { // not copy: the ranges can overlap
				plain[out+i] = plain[from+i]
			}
			in, out = in+2, out+pairSize
		} else {
			plain[out] = steps[in]
			in, out = in+1, out+1
		}
		for ; hashed < out-1; hashed++ {
			pairs[plain[hashed]^plain[hashed+1]] = hashed
		}
		if repeat {
			out += more
			hashed = out
		}
	}
	return plain, nil
}

// expandsTo reports whether the steps make a message of exactly size bytes. It
// runs first so that a false size costs no memory.
func expandsTo(steps []byte, size int) bool {
	in, out := 0, HeaderSize
	for in < len(steps) && out < size {
		flags := steps[in]
		in++
		for step := 0; step < stepsPerGroup && out < size; step++ {
			if flags>>step&1 == 0 {
				in, out = in+1, out+1
				continue
			}
			in += 2
			if in <= len(steps) {
				out += pairSize + int(steps[in-1])
			}
		}
	}
	return in == len(steps) && out == size
}
