package recordbatch

import (
	"slices"
	"sync"

	"github.com/qkafka/qkafka/table"
)

// span is the records that a caller wants: those of a partition with from <= offset < end.
type span struct {
	partition int32
	from, end int64
}

// Larger buffers are left to the garbage collector, so that one huge batch does not
// hold memory for good.
const (
	maxPooledBytes    = 16 << 20
	maxPooledMessages = 1 << 18
)

var (
	lists   = sync.Pool{New: func() any { return new([]table.Message) }}
	buffers = sync.Pool{New: func() any { return new([]byte) }}
)

// Unpack checks, decompresses and indexes the first n batches, and returns their
// records with from <= offset < end. There may be none. The caller sets ms.Topic,
// and calls release once when it has finished with ms.
//
// Unpack stops once it has about limit bytes, at the end of a response's batches if
// they are InPlace, and before a batch that fails. n is at least 1 unless err is set,
// which is then about batches[0].
//
// Batches that are InPlace are rearranged, so each can be unpacked only once, and
// nothing may be appended to ms.
func Unpack(batches []Batch, partition int32, from, end int64, limit int) (ms table.Messages, n int, release func(), err error) {
	ms, n, release, err = unpack(batches, span{partition, from, end}, limit)
	if err != nil {
		return table.Messages{}, 0, func() {}, batches[0].unreadable(err)
	}
	return ms, n, release, nil
}

// InPlace reports whether Unpack indexes the batches where they lie. Otherwise it
// copies even the plain ones: producers leave a batch plain if compression would not
// shrink it, and to stop at each change would give a run for every few messages.
func InPlace(batches []Batch) bool {
	return !slices.ContainsFunc(batches, func(b Batch) bool { return b.old || b.isCompressed() })
}

func unpack(batches []Batch, want span, limit int) (ms table.Messages, n int, release func(), err error) {
	first, inPlace := &batches[0], InPlace(batches)
	list := lists.Get().(*[]table.Message)
	ms.List = (*list)[:0]
	var buffer *[]byte
	if inPlace {
		ms.Bytes = first.Bytes[:0]
	} else {
		buffer = buffers.Get().(*[]byte)
		ms.Bytes = (*buffer)[:0]
	}
	for ; n < len(batches) && (n == 0 || len(ms.Bytes) < limit && (!inPlace || first.sharesBuffer(&batches[n], len(ms.Bytes)))); n++ {
		b, before := &batches[n], ms
		if b.err == nil {
			b.err = b.appendTo(&ms, want, inPlace)
		}
		if b.err != nil {
			ms = before
			break
		}
	}
	release = releaser(list, buffer, ms)
	if n == 0 {
		release()
		return table.Messages{}, 0, nil, first.err
	}
	return ms, n, release, nil
}

// releaser returns a function that pools the memory of ms. buffer is nil where
// ms.Bytes is a response.
func releaser(list *[]table.Message, buffer *[]byte, ms table.Messages) func() {
	*list = ms.List
	if buffer != nil {
		*buffer = ms.Bytes
	}
	return func() {
		if cap(*list) <= maxPooledMessages {
			lists.Put(list)
		}
		if buffer != nil && cap(*buffer) <= maxPooledBytes {
			buffers.Put(buffer)
		}
	}
}

// sharesBuffer reports whether a later batch lies in b's buffer, at least used bytes after its start.
func (b *Batch) sharesBuffer(later *Batch, used int) bool {
	start := cap(b.Bytes) - cap(later.Bytes)
	return start >= used && &b.Bytes[start : start+1][0] == &later.Bytes[0]
}

// appendTo adds the batch's wanted records to ms. With inPlace, ms.Bytes must
// be an earlier part of the same response.
func (b *Batch) appendTo(ms *table.Messages, want span, inPlace bool) (err error) {
	if b.old {
		return b.appendOld(ms, want)
	}
	if err = b.checkCRC(); err != nil {
		return err
	}
	start := len(ms.Bytes)
	switch {
	case inPlace:
		start = cap(ms.Bytes) - cap(b.Bytes)
		ms.Bytes = ms.Bytes[:start+len(b.Bytes)]
		start += headerSize
	case b.isCompressed():
		ms.Bytes, err = decompress(ms.Bytes, b.Bytes[headerSize:], b.attributes&codecBits)
		if err != nil {
			return err
		}
	default:
		ms.Bytes = append(ms.Bytes, b.Bytes[headerSize:]...)
	}
	return b.index(ms, start, want)
}
