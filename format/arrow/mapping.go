package arrow

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapping is a buffer outside Go's heap that grows without being copied. Only the
// pages that have been written take memory.
type mapping struct {
	memory []byte
	used   int
}

// grow sets the bytes in use, and returns them. Earlier results become invalid.
func (m *mapping) grow(used int) ([]byte, error) {
	const firstSize = 64 << 10
	if need := padded(used); need > len(m.memory) {
		size := max(len(m.memory), firstSize)
		for size < need {
			size *= 2
		}
		var start unsafe.Pointer
		var err error
		if m.memory == nil {
			start, err = unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		} else {
			start, err = unix.MremapPtr(address(m.memory), uintptr(len(m.memory)), nil, uintptr(size), unix.MREMAP_MAYMOVE)
		}
		if err != nil {
			return nil, errNoMemory
		}
		m.memory = unsafe.Slice((*byte)(start), size)
	}
	// One call for all the new pages is cheaper than a fault for each. Old kernels refuse it.
	if first := m.used - m.used%os.Getpagesize(); used-first >= firstSize/4 {
		_ = unix.Madvise(m.memory[first:used], unix.MADV_POPULATE_WRITE)
	}
	m.used = used
	return m.memory[:used], nil
}

// trimmed unmaps the pages that are not in use, and returns the rest.
func (m *mapping) trimmed() []byte {
	page := os.Getpagesize()
	keep := (padded(m.used) + page - 1) / page * page
	unmap(m.memory[keep:])
	m.memory = m.memory[:keep]
	return m.memory
}

func (m *mapping) free() {
	unmap(m.memory)
	*m = mapping{}
}

func unmap(memory []byte) {
	if len(memory) > 0 {
		_ = unix.MunmapPtr(address(memory), uintptr(len(memory))) // fails only for a bad range
	}
}
