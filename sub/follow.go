package sub

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// followInterval is how often a read that follows looks for new messages.
const followInterval = 100 * time.Millisecond

// follow plans a further scan, from exactly where the last one ended, so that
// nothing is missed or repeated. It ends the read if the bounds allow no more.
func (r *Read) follow(deadline time.Time) error {
	if r.nextLook.After(deadline) {
		time.Sleep(time.Until(deadline))
		return nil
	}
	time.Sleep(time.Until(r.nextLook))
	r.nextLook = time.Now().Add(followInterval)
	r.reader.Serve()

	patience := time.Now().Add(r.timeout)
	partitions, err := partitionsOf(r.reader.Consumer, r.request.Topic, patience)
	if err != nil {
		return err
	}
	unread := func(p kafka.Partition) extent {
		return r.bounds.extentOf(p.ID).within(extent{r.bounds.ends[p], unbounded})
	}
	partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool {
		return unread(p).from >= unread(p).to || r.leftIn(p.ID) == 0
	})
	if len(partitions) == 0 {
		return r.end()
	}
	highs, err := r.reader.OffsetsAt(partitions, kafka.High, patience)
	if err != nil {
		return err
	}
	var stretches []stretch
	for _, p := range partitions {
		if e := unread(p).within(extent{0, highs[p]}); e.from < e.to {
			stretches, r.bounds.ends[p] = append(stretches, stretch{Partition: p, extent: e}), e.to
		}
	}
	r.scan = r.scanOf(stretches)
	return nil
}
