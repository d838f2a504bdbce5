package recordbatch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Scan returns the batches of a fetched partition that may hold records at or after
// from. It leaves out control batches, empty ones, a cut-off last one and, under
// readCommitted, aborted ones. next is the offset to fetch next, and epoch is the
// leader epoch of the batch before it, or -1 if Scan passed none. With an error, the
// results cover the batches before the corrupt one.
//
// The CRC of a returned batch is left to Unpack. If that fails, next is not to be trusted.
func Scan(p *kmsg.FetchResponseTopicPartition, from int64, readCommitted bool) (batches []Batch, next int64, epoch int32, err error) {
	var aborted abortedTransactions
	if readCommitted {
		aborted = newAbortedTransactions(p.AbortedTransactions)
	}
	next, epoch = from, -1
	for data := p.RecordBatches; ; {
		b, err := readHeader(data)
		if err != nil {
			return batches, next, epoch, b.unreadable(err)
		}
		if b.Bytes == nil {
			return batches, next, epoch, nil
		}
		data = data[len(b.Bytes):]
		// The CRC does not cover a batch's first offset.
		if next > from && b.First < next {
			return batches, next, epoch, b.unreadable(fmt.Errorf("it follows offset %d", next-1))
		}
		if b.old && b.isCompressed() {
			b.First = min(next, b.Last)
		}
		if !aborted.contain(&b) && b.Last >= from && b.Count > 0 && b.attributes&controlBit == 0 {
			batches = append(batches, b)
		} else if err := aborted.pass(&b); err != nil {
			return batches, next, epoch, b.unreadable(err)
		}
		if b.Last >= next {
			next, epoch = b.Last+1, b.LeaderEpoch
		}
	}
}

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// abortedTransactions follows a response's aborted transactions along its batches.
type abortedTransactions struct {
	ahead []abortedTransaction // by first offset
	open  map[int64]bool       // the producers that are inside one
}

func newAbortedTransactions(listed []abortedTransaction) abortedTransactions {
	if len(listed) == 0 {
		return abortedTransactions{}
	}
	ahead := slices.Clone(listed)
	slices.SortFunc(ahead, func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return abortedTransactions{ahead, map[int64]bool{}}
}

// contain reports whether a batch is part of an aborted transaction. It must see
// the batches in order.
func (a *abortedTransactions) contain(b *Batch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= b.Last {
		a.open[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	return b.attributes&transactionalBit != 0 && a.open[int64At(b.Bytes, producerAt)]
}

// pass checks the CRC of a batch that is left out. If the batch is an abort marker,
// its producer's transaction ends.
func (a *abortedTransactions) pass(b *Batch) error {
	if b.attributes&controlBit == 0 || !a.contain(b) {
		return b.checkCRC()
	}
	marker := *b
	marker.Bytes = slices.Clone(b.Bytes) // Scan leaves the response as it is
	ms, _, release, err := unpack([]Batch{marker}, span{from: b.First, end: b.Last + 1}, 0)
	if err != nil {
		return err
	}
	defer release()
	// A control record's key is two int16s: a version, and a type that is 0 for an abort.
	if ms.Len() > 0 && len(ms.Key(0)) >= 4 && string(ms.Key(0)[2:4]) == "\x00\x00" {
		delete(a.open, int64At(b.Bytes, producerAt))
	}
	return nil
}
