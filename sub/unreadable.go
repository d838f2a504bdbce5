package sub

import (
	"fmt"

	"github.com/qkafka/qkafka/kafka"
)

// passage finds the end of a record batch that cannot be unpacked. librdkafka
// tells only where it starts, and may fetch it again for ever, so this bisects:
// a fetch from inside the batch fails in the same way, and one from beyond does not.
type passage struct {
	start           int64
	inside, outside int64
	cause           error
}

func (g *passage) probe() int64 { return g.inside + (g.outside-g.inside)/2 }

// fetchFrom returns the offset that the partition is to be fetched from.
func (p *partition) fetchFrom() int64 {
	if p.passing != nil {
		return p.passing.probe()
	}
	return p.fetched
}

// admitUnreadable stops a partition at messages that librdkafka cannot unpack,
// unless the user has said to skip them.
func (s *Subscriber) admitUnreadable(client *kafka.Consumer, mark *kafka.Mark) {
	p := s.partition(mark.Partition)
	if p.stream.fetchedBy(client, p.ID) == nil || p.passing != nil && s.probed(p, mark.Offset == p.passing.start) {
		return
	}
	at := p.at(p.fetched)
	if p.stream.skips[at] != nil {
		_, high := client.Watermarks(p.Partition)
		inside := max(mark.Offset, p.fetched)
		p.passing = &passage{start: mark.Offset, inside: inside, outside: max(high, inside+1), cause: mark.Err}
		s.seekPassage(p)
		return
	}
	cause := fmt.Errorf("%s: the messages from offset %d cannot be unpacked: %w", p.Partition, at.Offset, mark.Err)
	p.unreadable = &hold{Notice: kafka.Notice{Code: kafka.CodeDecode, Position: at, Text: cause.Error()}, culprit: cause}
	s.touch()
}

// probed reports whether the partition's last fetch was a probe, whose messages
// are not for delivery. If so it takes the answer, and moves on.
func (s *Subscriber) probed(p *partition, inside bool) bool {
	g := p.passing
	switch {
	case g == nil:
		return false
	case inside:
		g.inside = g.probe()
	default:
		g.outside = g.probe()
	}
	s.seekPassage(p)
	return true
}

// seekPassage fetches the next probe or, once the end is known, what follows it.
func (s *Subscriber) seekPassage(p *partition) {
	p.on(rewind)
	s.touch()
	g, at := p.passing, p.at(p.fetched)
	if g.outside > g.inside+1 {
		return
	}
	s.host.Notify(kafka.Notice{Code: kafka.CodeGap, Position: at, Text: fmt.Sprintf(
		"%s: offsets %d to %d were skipped, as they cannot be unpacked: %v", p.Partition, at.Offset, g.inside, g.cause)})
	delete(p.stream.skips, at)
	p.fetched, p.passing = g.outside, nil
	s.passEmpty(p)
}

func (s *Subscriber) holdUnreadable() {
	for _, p := range s.partitions(func(p *partition) bool { return p.unreadable != nil && p.next >= p.queued }) {
		s.change(func() {
			if p.unreadable != nil {
				s.hold(p.stream, p.unreadable)
			}
		})
	}
}
