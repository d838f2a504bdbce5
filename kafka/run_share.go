package kafka

import "sync/atomic"

// Share returns a run of r's messages from one index up to another, with no copy.
// The memory is given back once both runs have been released.
func (r *Run) Share(from, to int) *Run {
	shared := &Run{Messages: *r.Slice(from, to), Partition: r.Partition}
	if release := r.release; release != nil {
		var released atomic.Int32
		r.release = func() {
			if released.Add(1) == 2 {
				release()
			}
		}
		shared.release = r.release
	}
	return shared
}

// Cut leaves r its first count messages, and returns the rest as Share does.
func (r *Run) Cut(count int) (rest *Run) {
	rest = r.Share(count, r.Len())
	r.List = r.List[:count:count]
	return rest
}

// IsOnePartition reports whether the fetcher has said, by setting Partition, that
// all of a run's messages are from it. That spares a pass over them.
func (r *Run) IsOnePartition() bool { return r.Partition.Topic != "" }
