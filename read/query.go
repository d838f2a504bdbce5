package read

import (
	"errors"
	"fmt"
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// query is the options that choose messages and rows by their content: key, then last, then filter.
type query struct {
	keys *decode.KeySet
	last bool
	// latest is nil unless last is set. Each pass over the topic has a new one.
	latest *latest
	// stateFilter is the filter of a topic of changes, which applies to the rows that they leave.
	stateFilter decode.Filter
	// probe, unless nil, finds the messages that have a row which the filter takes. A limit counts
	// messages before they are decoded, so it needs this.
	probe *decode.Decoder
	// misfit is why the filter does not fit the columns so far.
	misfit error
	// unseen is the columns of Request.Select that no message has had.
	unseen []string
}

// parseQuery returns the hints in narrowing. Errors are left in set.
func (r *Read) parseQuery(set, narrowing *option.Set) decode.Filter {
	r.keys, r.last = decode.ParseKeys(set, &r.options), option.Last.Read(set, false)
	switch {
	case !r.last:
	case r.request.Follow:
		option.Last.Fail(set, "the latest messages are known only at the end, and a read that follows has none")
	case r.options.CDC != "":
		option.Last.Fail(set, "a read under `cdc` gives the current rows already, and needs every event for that")
	case r.bounds.tail != unbounded:
		option.Last.Fail(set, "cannot go with tail; `msgtime` or `offset` can bound the messages that it looks at")
	}
	return decode.ParseHints(narrowing)
}

// placeFilter decides where the filter is applied, once the other decoding options are final.
func (r *Read) placeFilter(hints decode.Filter) (err error) {
	o := &r.options
	isCounted := r.bounds.limit != unbounded || r.bounds.tail != unbounded || r.request.PerPartition > 0
	switch {
	case r.request.Sample > 0:
		o.Filter = nil // it changes no column
		return nil
	case o.HasChanges():
		r.stateFilter, o.Filter = o.Filter, nil
		return nil
	case len(o.Filter) > 0 && (isCounted || r.request.Undecoded != nil):
		probing := *o
		probing.Only, probing.Check, probing.Undelivered = []string{}, nil, true
		r.probe, err = decode.New(probing)
	}
	o.Filter = slices.Concat(o.Filter, hints)
	return err
}

// matching returns the messages that key and the probe take. Those that do not decode
// stay, to be reported, unless the read passes over them.
func (r *Read) matching(ms *table.Messages) (*table.Messages, error) {
	ms = r.keys.Pick(ms)
	if r.probe == nil {
		return ms, nil
	}
	kept := &table.Messages{Topic: ms.Topic, Bytes: ms.Bytes, Topics: ms.Topics}
	for ms.Len() > 0 {
		result := r.probe.Decode(ms)
		if result.Err != nil {
			return nil, result.Err
		}
		r.misfit = result.MisfitAfter(r.misfit)
		indexes := result.Parts[0].Source
		if !r.options.IgnoreErrors || r.options.StoreRejects {
			for _, reject := range result.Rejects {
				if r.request.Undecoded != nil {
					return nil, reject.Err
				}
				indexes = append(indexes, int32(reject.Index))
			}
			slices.Sort(indexes)
		}
		for _, i := range slices.Compact(indexes) {
			kept.List = append(kept.List, ms.List[i])
		}
		ms = ms.Slice(result.Taken, ms.Len())
	}
	return kept, nil
}

// noteColumns records what a decoded run shows of the columns that the request names.
func (r *Read) noteColumns(result *decode.Result) {
	if r.probe == nil {
		r.misfit = result.MisfitAfter(r.misfit)
	}
	if part := result.Parts[0]; result.HadRows() {
		r.unseen = slices.DeleteFunc(slices.Clone(r.request.Select), func(name string) bool { return part.Rows.Column(name) != nil })
	}
}

// checkColumns is for when all that has been written is decoded. A misspelled column must not pass for an empty one.
func (r *Read) checkColumns() error {
	if len(r.unseen) > 0 {
		return errors.Join(r.misfit, fmt.Errorf("select: no message has had a column %s (`types` can declare one that is rare)", r.unseen[0]))
	}
	return r.misfit
}

// awaitsColumns holds back the first chunks while a selected column has not come, so that
// a misspelled one in a small topic fails before any row is given.
func (r *Read) awaitsColumns() bool {
	const mostChunks = 16
	return len(r.unseen) > 0 && len(r.chunks) < mostChunks
}

// selected returns the columns of Request.Select, in its order.
func (r *Read) selected(rows *table.Table) *table.Table {
	if r.request.Select == nil {
		return rows
	}
	chosen := &table.Table{}
	for _, name := range r.request.Select {
		v := rows.Column(name)
		if v == nil {
			v = table.Of(make([]table.Value, rows.Len())...)
		}
		chosen.Add(name, v)
	}
	return chosen
}
