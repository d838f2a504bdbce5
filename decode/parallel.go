package decode

import (
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/table"
)

const (
	// minChunkBytes is the smallest part of a batch that is worth another core.
	minChunkBytes = 512 << 10
	maxChunks     = 4
	// Messages below this size cost more to fetch than to decode, so one core is left for fetching.
	largeMessageBytes = 256
)

// Decode decodes a batch. The result owns its memory.
//
// When every type is declared, messages are independent, so a large batch is split into chunks that
// are decoded in parallel. Decode may then stop early, so it does this only if MaxCells is set, which
// obliges the caller to check Result.Taken.
func (d *Decoder) Decode(ms *table.Messages) *Result {
	size, cores := ms.Size(), runtime.GOMAXPROCS(0)
	if size < ms.Len()*largeMessageBytes {
		cores--
	}
	chunks := min(cores, maxChunks, size/minChunkBytes, ms.Len())
	if chunks < 2 || !d.allDeclared || d.options.MaxCells == 0 {
		r := d.decodeChecked(ms, size, 1)
		d.allDeclared = d.router == nil && d.keyed == nil && r.isDeclared() && len(r.Parts[0].Source) > 0
		return r
	}
	for len(d.workers) < chunks-1 {
		worker, _ := New(d.options) // cannot fail: d was made from the same options
		worker.Inherit(d)
		worker.reusesVectors = true
		d.workers = append(d.workers, worker)
	}
	results := make([]*Result, chunks)
	_ = table.Parallel(chunks, size, func(i int) error {
		chunk := ms.Slice(ms.Len()*i/chunks, ms.Len()*(i+1)/chunks)
		if i == 0 {
			results[i] = d.decodeChecked(chunk, chunk.Size(), chunks)
		} else {
			results[i] = d.workers[i-1].decodeChecked(chunk, chunk.Size(), 1)
		}
		return nil
	})
	return d.merge(results, ms.Len())
}

func (r *Result) isDeclared() bool { return r.Err == nil && len(r.Parts[0].Sniffed) == 0 }

// merge joins the results of the chunks of a batch of count messages. It stops at a gap, or at a chunk
// whose columns differ. The caller passes the remaining messages again.
func (d *Decoder) merge(results []*Result, count int) *Result {
	all := results[0]
	d.allDeclared = all.isDeclared()
	if !d.allDeclared {
		d.workers = nil
		return all
	}
	part := &all.Parts[0]
	for i, r := range results[1:] {
		from := all.Taken
		if from != count*(i+1)/len(results) || !r.isDeclared() || !slices.Equal(r.Parts[0].Rows.Names, part.Rows.Names) {
			// The remaining results are dropped, so drop the workers too, with the columns that they
			// have learned.
			d.allDeclared, d.workers = false, nil
			break
		}
		part.Rows.AppendRange(r.Parts[0].Rows, 0, r.Parts[0].Rows.Len())
		for _, message := range r.Parts[0].Source {
			part.Source = append(part.Source, message+int32(from))
		}
		for _, reject := range r.Rejects {
			all.Rejects = append(all.Rejects, Reject{reject.Index + from, reject.Err})
		}
		for _, message := range r.Tombstones {
			all.Tombstones = append(all.Tombstones, message+from)
		}
		for _, key := range r.NewKeys {
			if d.shouldReport(key.Key) {
				all.NewKeys = append(all.NewKeys, NewKey{key.Index + from, key.Key})
			}
		}
		all.Taken, all.Ignored, all.Passed, all.LeftOut = from+r.Taken, all.Ignored+r.Ignored, all.Passed+r.Passed, all.LeftOut+r.LeftOut
	}
	return all
}

// shouldReport records a key that the target lacks, and returns true the first time, up to maxNewKeys.
func (b *batch) shouldReport(key string) bool {
	if len(b.reported) >= maxNewKeys || b.reported[key] {
		return false
	}
	b.reported[key] = true
	return true
}
