package alias

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/sub"
)

// account is what has become of every message.
type account struct {
	// log is the topic as it is now, by partition and offset. What an earlier
	// generation of it held is lost, and a gap says so.
	log        [][]*message
	generation int
	// numbered is every record, by its column n.
	numbered []*record
	byValue  map[string]*message
	// letters is the dead-letter topic, of which lettersRead have been counted.
	letters     string
	lettersRead int
	// mayRepeat says that one member's rewind may reach another at any time.
	mayRepeat bool
}

type message struct {
	place
	partition int32
	value     string
	records   []*record
	// malformed is rejected always, and fractional where v is a long.
	malformed, fractional bool
	// rejected says that a batch has named it as a reject, so it may be among the dead letters.
	rejected bool
}

type record struct {
	message *message
	key     string
	// accounted stays true after a rewind, which makes the record owed again.
	accounted, owed bool
}

// unknownLog is the generation of a batch that shows no message, once there has been more than one.
const unknownLog = -1

func (g *message) String() string {
	return fmt.Sprintf("partition %d offset %d, %s,", g.partition, g.offset, g.value)
}

func (r *record) settle() { r.accounted, r.owed = true, false }

func (g *message) settle() {
	for _, r := range g.records {
		r.settle()
	}
}

func (g *message) oweAgain() {
	// The dead letter of a held batch is not sent twice, so a reject is owed only once.
	for _, r := range g.records {
		r.owed = r.owed || !g.rejected
	}
}

func (a *account) newMessage(random *rand.Rand, partition int) *message {
	kind := random.IntN(5)
	g := &message{place: place{a.generation, int64(len(a.log[partition]))}, partition: int32(partition), malformed: kind == 0, fractional: kind == 1}
	v := "1"
	if g.fractional {
		v = "1.5"
	}
	var objects []string
	for range 1 + random.IntN(3) {
		r := &record{message: g, key: pick(random, "a", "b", "c"), owed: true}
		objects = append(objects, fmt.Sprintf(`{"k":%q,"n":%d,"v":%s}`, r.key, len(a.numbered), v))
		g.records, a.numbered = append(g.records, r), append(a.numbered, r)
	}
	g.value = "[" + strings.Join(objects, ",")
	if !g.malformed {
		g.value += "]"
	}
	a.log[partition], a.byValue[g.value] = append(a.log[partition], g), g
	return g
}

// messagesOf returns nothing for a partition that only an earlier log had.
func (a *account) messagesOf(partition int32) []*message {
	if int(partition) >= len(a.log) {
		return nil
	}
	return a.log[partition]
}

func (a *account) eachMessageOf(partitions []int32, visit func(*message)) {
	for _, partition := range partitions {
		for _, g := range a.messagesOf(partition) {
			visit(g)
		}
	}
}

func (a *account) forgiveRewinds() {
	for _, r := range a.numbered {
		r.owed = !r.accounted
	}
}

func (m *model) firstOwed() *message {
	for _, r := range m.numbered {
		if r.owed && r.message.generation == m.generation {
			return r.message
		}
	}
	return nil
}

func (m *model) generationOf(b *sub.Batch) int {
	for _, part := range b.Parts {
		if part.Rows.Len() > 0 {
			return m.numbered[part.Rows.Column("n").Int(0)].message.generation
		}
	}
	if values := texts(b.Rejects().Column("bytes")); len(values) > 0 {
		return m.byValue[values[0]].generation
	}
	if m.generation > 0 {
		return unknownLog
	}
	return 0
}

// rejectsOf checks that each reject has a cause. Dead letters are sent before
// the targets run, so it also counts those.
func (m *model) rejectsOf(who *member, b *sub.Batch) (rejects []*message) {
	p := b.Host.(plan)
	for _, value := range texts(b.Rejects().Column("bytes")) {
		g := m.byValue[value]
		skipped := who.skips > 0 && b.Len() == 1 && b.StoreIn != ""
		require.True(m.t, g.malformed || g.fractional && p.whole || skipped, "%s is rejected for no cause", g)
		g.rejected = true
		rejects = append(rejects, g)
	}
	if len(rejects) > 0 && p.rejects == "dead_letter" {
		letters := m.Values(m.letters)
		for _, value := range letters[m.lettersRead:] {
			m.byValue[value].settle()
		}
		m.lettersRead = len(letters)
	}
	return rejects
}

// take accounts for the rows that one target has accepted.
func (m *model) take(p plan, part sub.Part) {
	last := map[int32]int64{}
	for _, n := range longs(part.Rows, "n") {
		r := m.numbered[n]
		require.Equal(m.t, p.routeOf(r.key), part.Target.Route, "the route of record %d", n)
		require.GreaterOrEqual(m.t, n, last[r.message.partition], "the order within a batch")
		last[r.message.partition] = n + 1
		r.settle()
	}
}

// pass accounts for an accepted batch's records whose route has no target.
func (m *model) pass(p plan, span sub.Span, generation int) {
	if generation != m.generation && generation != unknownLog {
		return
	}
	for _, g := range m.messagesOf(span.Partition) {
		for _, r := range g.records {
			if g.offset >= span.First && g.offset <= span.Last && !g.malformed && p.routeOf(r.key) == p.passes {
				r.settle()
			}
		}
	}
}

// checkOrder checks that a batch leaves nothing behind, and repeats nothing to the same alias.
func (m *model) checkOrder(who *member, spans []sub.Span, generation int) {
	for _, span := range spans {
		if generation == m.generation {
			m.requireAccounted(span.Partition, span.First, "a later batch was delivered")
		}
		next, known := who.next[span.Partition]
		switch {
		case !known || generation == unknownLog || next.generation == unknownLog:
		case next.generation != generation:
			require.Greater(m.t, generation, next.generation, "%s went back to an old log", who)
			if span.First == 0 {
				who.gapsDue[span.Partition]++
			}
			delete(who.next, span.Partition)
		case !m.mayRepeat:
			require.GreaterOrEqual(m.t, span.First, next.offset, "%s is given partition %d again", who, span.Partition)
		}
	}
}

func (m *model) checkCommits() {
	if !m.grouped {
		return
	}
	for partition, offset := range m.CommittedInThisLog(m.group, m.topic) {
		m.requireAccounted(partition, offset, fmt.Sprint("offset ", offset, " was committed"))
	}
}

func (m *model) requireAccounted(partition int32, before int64, event string) {
	messages := m.messagesOf(partition)
	require.LessOrEqual(m.t, before, int64(len(messages)), "%s, past the end of partition %d", event, partition)
	for _, g := range messages[:before] {
		for _, r := range g.records {
			require.True(m.t, r.accounted, "%s before %s was accounted for (key %s)", event, g, r.key)
		}
	}
}
