package read

import (
	"slices"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
)

// decoders decodes a read's runs on every core, and gives them back in order.
type decoders struct {
	pool    *decode.Pool[*decodedRun]
	backlog []*kafka.Run // fetched, and not yet given to a worker
	// done has room for every running job, so a worker never waits for a read that has stopped.
	done    chan *decode.Job[*decodedRun]
	running int
}

// decodedRun is a run and, once its job is done, its result.
type decodedRun struct {
	run    *kafka.Run
	result *decode.Result
}

func newDecoders(o decode.Options) decoders {
	pool := decode.NewPool[*decodedRun](o)
	return decoders{pool: pool, done: make(chan *decode.Job[*decodedRun], pool.Width())}
}

func (ds *decoders) isDecoding() bool { return ds.running > 0 }

// decodeNext gives the start of the backlog to a worker, which calls wake when it is done.
func (ds *decoders) decodeNext(wake func()) {
	run := ds.backlog[0]
	if most := ds.pool.Fit(min(run.Len(), kafka.RunMessages)); most < run.Len() {
		ds.backlog[0] = run.Cut(most)
	} else {
		ds.backlog = slices.Delete(ds.backlog, 0, 1)
	}
	// If the job is dropped, the run may be decoded again and released while this worker still reads it.
	job, share, done := ds.pool.Add(&decodedRun{run: run}), run.Share(0, run.Len()), ds.done
	ds.running++
	go func() {
		err := kafka.Recovered(func() error {
			defer share.Release()
			job.Owner.result = job.Decode(&share.Messages)
			return nil
		})
		if err != nil {
			job.Owner.result = &decode.Result{Err: err}
		}
		done <- job
		wake()
	}()
}

// nextDecoded returns the next run if it has been decoded, or nil. The caller releases it.
func (ds *decoders) nextDecoded() *decodedRun {
	for len(ds.done) > 0 {
		ds.pool.Done(<-ds.done)
		ds.running--
	}
	job, dropped := ds.pool.Next()
	if job == nil {
		return nil
	}
	var again []*kafka.Run
	if d := job.Owner; d.result.Err == nil && d.result.Taken < d.run.Len() {
		again = append(again, d.run.Cut(d.result.Taken))
	}
	for _, later := range dropped {
		again = append(again, later.Owner.run)
	}
	ds.backlog = slices.Insert(ds.backlog, 0, again...)
	return job.Owner
}
