package recordbatch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// MaxBatchBytes is the most that one compressed batch may unpack to.
const MaxBatchBytes = 256 << 20

// ErrTooLarge is the cause of the error for a batch that unpacks past MaxBatchBytes.
var ErrTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MB", MaxBatchBytes>>20)

var errCutOff = errors.New("the data is cut off")

// A codec works in two steps, so that memory is only taken for a size that is allowed.
type codec struct {
	name string
	// decode unpacks src into dst and returns the size. It fails if dst is too short.
	decode func(dst, src []byte) (int, error)
	// measure returns the unpacked size, or any size past MaxBatchBytes, and keeps no output.
	measure func(src []byte) (int, error)
}

var codecs = [...]codec{
	1: {"gzip", decodeGzip, measureGzip},
	2: {"snappy", decodeSnappy, measureSnappy},
	3: {"lz4", decodeLZ4, measureLZ4},
	4: {"zstd", decodeZstd, measureZstd},
}

const (
	// Room for this ratio, up to maxGuess bytes, is made before a batch is first tried.
	guessedRatio = 12
	maxGuess     = 2 << 20
	// The decompressors, and the decoders that read the result, are faster with bytes to spare.
	slack = 64
)

// decompress appends the unpacked src to dst. Most batches fit the room that a pooled
// dst has. Only the others are measured first.
func decompress(dst, src []byte, id byte) ([]byte, error) {
	if int(id) >= len(codecs) {
		return nil, fmt.Errorf("it has the unknown compression codec %d", id)
	}
	c := &codecs[id]
	dst = slices.Grow(dst, min(guessedRatio*len(src), maxGuess)+slack)
	room := dst[len(dst):cap(dst)]
	size, err := c.decode(room[:min(len(room), MaxBatchBytes)], src)
	if err == nil {
		return dst[:len(dst)+size], nil
	}
	size, err = c.measure(src)
	if size > MaxBatchBytes {
		return nil, ErrTooLarge
	}
	if err == nil {
		dst = slices.Grow(dst, size+slack)
		size, err = c.decode(dst[len(dst):cap(dst)], src)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not valid %s: %w", c.name, err)
	}
	return dst[:len(dst)+size], nil
}

func measureStream(r io.Reader) (int, error) {
	size, err := io.Copy(io.Discard, io.LimitReader(r, MaxBatchBytes+1))
	return int(size), err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func readGzip(src []byte, read func(io.Reader) (int, error)) (int, error) {
	r, source := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(src)
	defer gzipReaders.Put(r)
	defer source.Reset(nil) // or the pool would keep the response alive
	if err := r.Reset(source); err != nil {
		return 0, err
	}
	return read(r)
}

func decodeGzip(dst, src []byte) (int, error) {
	return readGzip(src, func(r io.Reader) (int, error) {
		// io.ReadFull would report a cut-off stream as it does a short one.
		for size := 0; size < len(dst); {
			n, err := r.Read(dst[size:])
			size += n
			if errors.Is(err, io.EOF) {
				return size, nil
			}
			if err != nil {
				return 0, err
			}
		}
		return 0, io.ErrShortBuffer
	})
}

func measureGzip(src []byte) (int, error) { return readGzip(src, measureStream) }

// With a concurrency of 1 a decoder starts no goroutine, so it need not be closed.
func newZstdDecoder(options ...zstd.DOption) *zstd.Decoder {
	options = append(options, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBatchBytes), zstd.IgnoreChecksum(true))
	decoder, err := zstd.NewReader(nil, options...)
	if err != nil {
		panic(err) // the options are constants
	}
	return decoder
}

var zstdDecoders = sync.Pool{New: func() any { return newZstdDecoder(zstd.WithDecodeAllCapLimit(true)) }}

func decodeZstd(dst, src []byte) (int, error) {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	switch {
	case err != nil:
		return 0, err
	case len(out) > len(dst):
		return 0, io.ErrShortBuffer
	case len(out) > 0 && &out[0] != &dst[0]:
		copy(dst, out)
	}
	return len(out), nil
}

func measureZstd(src []byte) (int, error) {
	var header zstd.Header
	if header.Decode(src) == nil && header.FrameContentSize > MaxBatchBytes {
		return MaxBatchBytes + 1, nil
	}
	decoder := newZstdDecoder() // not pooled: a stream's window can be large
	defer decoder.Close()
	if err := decoder.Reset(bytes.NewReader(src)); err != nil {
		return 0, err
	}
	return measureStream(decoder)
}

// Java's producer frames snappy: this magic and two versions, then blocks with their lengths.
const (
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = 16
)

// sumSnappyBlocks calls visit with each block, its unpacked size and the size of those before it.
func sumSnappyBlocks(src []byte, visit func(block []byte, at, size int) error) (total int, err error) {
	framed := bytes.HasPrefix(src, []byte(xerialMagic))
	for len(src) > 0 && total <= MaxBatchBytes {
		block := src
		switch {
		case !framed:
			src = nil
		case len(src) >= xerialHeaderSize && bytes.HasPrefix(src, []byte(xerialMagic)):
			src = src[xerialHeaderSize:]
			continue
		case len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4:
			return 0, errCutOff
		default:
			end := 4 + int(binary.BigEndian.Uint32(src))
			block, src = src[4:end], src[end:]
		}
		size, err := s2.DecodedLen(block)
		if err != nil {
			return 0, err
		}
		if err := visit(block, total, size); err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

func decodeSnappy(dst, src []byte) (int, error) {
	return sumSnappyBlocks(src, func(block []byte, at, size int) error {
		if size > len(dst)-at {
			return io.ErrShortBuffer
		}
		_, err := s2.Decode(dst[at:at+size], block)
		return err
	})
}

func measureSnappy(src []byte) (int, error) {
	return sumSnappyBlocks(src, func([]byte, int, int) error { return nil })
}
