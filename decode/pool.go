package decode

import (
	"runtime"
	"slices"

	"github.com/qkafka/qkafka/table"
)

// maxPatience bounds how many uneventful batches a pool waits for before it uses every core again.
const maxPatience = 64

// Pool decodes consecutive batches on every core, with the results that one Decoder would give.
//
// Each job is decoded under what the finished jobs have taught. If one teaches something more, or
// stops at Options.MaxCells, the jobs after it are dropped, and the caller adds their messages again.
// Under `cdc` each event depends on those before it, so there is one job at a time.
//
// The caller serializes all calls but Job.Decode. T is what it keeps with each job.
type Pool[T any] struct {
	options Options
	width   int        // the most jobs that may run at once
	learned *learned   // from the finished jobs; nil before the first
	parent  *Pool[T]   // unless nil, gives the first job its columns and types
	idle    []*Decoder // each knows exactly what learned says
	queue   []*Job[T]  // not finished, in order
	running int        // jobs that are not Done, including dropped ones
	// Jobs overlap once calm, the number in a row that taught nothing, has reached patience.
	calm, patience int
	fit            int // the messages that should stay under MaxCells; 0 if unknown
}

// Job is one batch in a Pool.
type Job[T any] struct {
	Owner T

	options       *Options
	parent        *Pool[T]
	worker        *Decoder
	before, after *learned
	// stopped says that the batch was not decoded to its end.
	stopped bool
	done    bool
	fit     int
}

// NewPool returns a pool for options that New accepts.
func NewPool[T any](o Options) *Pool[T] {
	p := &Pool[T]{options: o, width: runtime.GOMAXPROCS(0), patience: 1}
	if o.CDC != "" {
		p.width = 1
	}
	return p
}

// Successor returns a pool with other options that inherits p's columns and types, as
// Decoder.Inherit does. p must be empty, and is not used again.
func (p *Pool[T]) Successor(o Options) *Pool[T] {
	next := NewPool[T](o)
	next.parent = p
	if p.learned == nil {
		next.parent = p.parent
	}
	return next
}

// Width returns the most jobs that run at once.
func (p *Pool[T]) Width() int { return p.width }

// IsEmpty reports whether every job has been finished or dropped.
func (p *Pool[T]) IsEmpty() bool { return len(p.queue) == 0 }

// HasRoom reports whether a job may be added.
func (p *Pool[T]) HasRoom() bool {
	return p.running < p.width && (p.IsEmpty() || p.width > 1 && p.calm >= p.patience && len(p.queue) < 2*p.width)
}

// Fit lowers a number of messages to one that is likely to stay under Options.MaxCells.
func (p *Pool[T]) Fit(messages int) int {
	if p.fit == 0 {
		return messages
	}
	return min(messages, p.fit)
}

// Add appends a job, given HasRoom. The caller calls its Decode once at most, and then Done.
func (p *Pool[T]) Add(owner T) *Job[T] {
	j := &Job[T]{Owner: owner, options: &p.options, parent: p.parent, before: p.learned, after: p.learned}
	if last := len(p.idle) - 1; last >= 0 {
		j.worker, p.idle[last], p.idle = p.idle[last], nil, p.idle[:last]
	}
	p.queue = append(p.queue, j)
	p.running++
	return j
}

// Decode decodes the job's batch, on any goroutine. The result counts only if Next returns the job.
func (j *Job[T]) Decode(ms *table.Messages) (r *Result) {
	j.use(func(d *Decoder) { r = d.Decode(ms) })
	j.stopped = r.Err != nil || r.Taken < ms.Len()
	if cells := j.worker.lastCells(); cells > 0 && j.options.MaxCells > 0 && r.Err == nil {
		const margin = 0.8 // later rows may be wider
		j.fit = max(int(margin*float64(r.Taken)*float64(j.options.MaxCells)/float64(cells)), 1)
	}
	return r
}

// lastCells returns the cells of the last batch, as Options.MaxCells counts them.
func (d *Decoder) lastCells() (n int) {
	for _, b := range d.builders {
		if b != nil {
			n += b.lastRows * len(b.columns)
		}
	}
	return n
}

func (j *Job[T]) use(work func(*Decoder)) {
	d := j.worker
	if d == nil {
		d = newWorker(j.options, j.before, j.parent)
	}
	// A panic discards the worker, unless it has the history of `cdc`, which cannot be made again.
	j.worker = nil
	if j.options.CDC != "" {
		j.worker = d
	}
	work(d)
	j.worker, j.after = d, d.learnedSince(j.before)
}

func newWorker[T any](o *Options, l *learned, parent *Pool[T]) *Decoder {
	d, _ := New(*o) // NewPool requires that it succeeds
	if l != nil {
		d.learn(l)
	} else if parent != nil {
		d.Inherit(newWorker[T](&parent.options, parent.learned, nil))
	}
	return d
}

// Done says that a job has stopped running.
func (p *Pool[T]) Done(j *Job[T]) {
	j.done = true
	p.running--
	if j.worker != nil && j.after == p.learned {
		p.idle, j.worker = append(p.idle, j.worker), nil
	}
}

// Next finishes the oldest job and returns it, or nil if it is not Done. dropped are the later jobs
// that it has made void, in order. They may still be running.
func (p *Pool[T]) Next() (j *Job[T], dropped []*Job[T]) {
	if p.IsEmpty() || !p.queue[0].done {
		return nil, nil
	}
	j = p.queue[0]
	p.queue = slices.Delete(p.queue, 0, 1)
	if j.fit > 0 {
		p.fit = j.fit
	}
	if j.after == j.before && !j.stopped {
		p.calm++
		if p.calm > 2*maxPatience {
			p.patience = 1
		}
		return j, nil
	}
	if j.after != j.before {
		p.learned, p.parent, p.idle, j.worker = j.after, nil, []*Decoder{j.worker}, nil
	}
	return j, p.Drop()
}

// Drop makes void the jobs that are not finished, and returns them in order.
func (p *Pool[T]) Drop() (dropped []*Job[T]) {
	dropped, p.queue, p.calm = p.queue, nil, 0
	if len(dropped) > 0 {
		p.patience = min(2*p.patience, maxPatience)
	}
	return dropped
}

// Use lends a decoder that knows all that the finished jobs have taught. The pool must be empty.
func (p *Pool[T]) Use(work func(*Decoder)) {
	var none T
	j := p.Add(none)
	j.use(work)
	p.Done(j)
	p.Next()
}
