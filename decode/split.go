package decode

import (
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/table"
)

const (
	// shareBytes is the least of a batch that is worth another core.
	shareBytes = 512 << 10
	mostShares = 4
	// Smaller messages cost more to fetch than to decode, so a second core is better left to that.
	wideMessage = 256
)

// Decode decodes a batch. The result owns its memory.
//
// While no type is sniffed, no message bears on how another lands, so a large
// batch is shared among cores. That needs a caller that heeds Result.Taken, as
// one that sets MaxCells does.
func (d *Decoder) Decode(ms *table.Messages) *Result {
	size, cores := ms.Size(), runtime.GOMAXPROCS(0)
	if size < ms.Len()*wideMessage {
		cores--
	}
	shares := min(cores, mostShares, size/shareBytes, ms.Len())
	if shares < 2 || !d.declared || d.options.MaxCells == 0 {
		r := d.decodeChecked(ms, size, 1)
		d.declared = d.router == nil && d.keyed == nil && r.isDeclared() && len(r.Parts[0].Source) > 0
		return r
	}
	for len(d.twins) < shares-1 {
		twin, _ := New(d.options) // these options have made d
		twin.Inherit(d)
		twin.lends = true
		d.twins = append(d.twins, twin)
	}
	results := make([]*Result, shares)
	_ = table.Spread(shares, size, func(i int) error {
		share := ms.Slice(ms.Len()*i/shares, ms.Len()*(i+1)/shares)
		if i == 0 {
			results[i] = d.decodeChecked(share, share.Size(), shares)
		} else {
			results[i] = d.twins[i-1].decodeChecked(share, share.Size(), 1)
		}
		return nil
	})
	return d.merge(results, ms.Len())
}

func (r *Result) isDeclared() bool { return r.Err == nil && len(r.Parts[0].Sniffed) == 0 }

// merge joins the results of the shares of count messages, as far as they follow
// on and agree. The caller brings the rest again.
func (d *Decoder) merge(results []*Result, count int) *Result {
	all := results[0]
	d.declared = all.isDeclared()
	if !d.declared {
		d.twins = nil
		return all
	}
	part := &all.Parts[0]
	for i, r := range results[1:] {
		from := all.Taken
		if from != count*(i+1)/len(results) || !r.isDeclared() || !slices.Equal(r.Parts[0].Rows.Names, part.Rows.Names) {
			// What these twins have seen is dropped, so they must forget it.
			d.declared, d.twins = false, nil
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
			if d.reports(key.Key) {
				all.NewKeys = append(all.NewKeys, NewKey{key.Index + from, key.Key})
			}
		}
		all.Taken, all.Ignored, all.Passed, all.LeftOut = from+r.Taken, all.Ignored+r.Ignored, all.Passed+r.Passed, all.LeftOut+r.LeftOut
	}
	return all
}

// reports notes a key that the target lacks, and says whether to tell of it.
func (b *batch) reports(key string) bool {
	if len(b.reported) >= maxNewKeys || b.reported[key] {
		return false
	}
	b.reported[key] = true
	return true
}
