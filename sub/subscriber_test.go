package sub

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

var errInjected = errors.New("injected")

const row = `{"n":1}`

func (f *fake) stateOf(topic string, id int32) (current state) {
	f.pass(0)
	f.view(func() { current = f.partition(kafka.Partition{Topic: topic, ID: id}).state })
	return current
}

func TestAPartitionGoesThroughEachState(t *testing.T) {
	withFake(t, func(f *fake) {
		until := time.Now().Add(time.Minute)
		f.subscribe("t", fmt.Sprintf(`{"until":%q}`, until.Format(time.RFC3339)))
		assert.Equal(f.t, unassigned, f.stateOf("t", 0))

		release := f.stall("Committed")
		f.grant("t", 0)
		assert.Equal(f.t, locating, f.stateOf("t", 0))
		release()
		assert.Equal(f.t, starting, f.stateOf("t", 0))
		f.send("t", 0, 0, row)
		assert.Equal(f.t, fetching, f.stateOf("t", 0))

		f.Finish(f.next(), 0, errInjected)
		assert.Equal(f.t, idle, f.stateOf("t", 0))
		require.NoError(f.t, f.Resume("t"))
		f.pass(2 * time.Minute)
		f.send("t", 0, 0, row)
		assert.Equal(f.t, atUntil, f.stateOf("t", 0))
		assert.Empty(f.t, f.starts("t"))

		f.member.Revoked(partitionsOf("t", 0), false)
		assert.Equal(f.t, unassigned, f.stateOf("t", 0))
	})
}

func TestEveryStateCanBeRevokedAndOnlyARewindLeavesUntil(t *testing.T) {
	for from := locating; from <= atUntil; from++ {
		assert.Equal(t, unassigned, transitions[from][revoke])
	}
	assert.Equal(t, map[event]state{rewind: idle, revoke: unassigned}, transitions[atUntil])
}

func TestARevokeWaitsForTheRunningBatchAndCommitsIt(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.grant("t", 0)
		f.send("t", 0, 0, row, row)
		b := f.next()
		revoked := make(chan struct{})
		go func() {
			f.member.Revoked(partitionsOf("t", 0), false)
			close(revoked)
		}()
		assert.Equal(f.t, kafka.NoCursor, f.stored("t", 0))
		f.Finish(b, 1, nil)
		<-revoked
		assert.Equal(f.t, kafka.Cursor{TopicID: firstLog, Offset: 2}, f.stored("t", 0))
		assert.Empty(f.t, f.codes())
	})
}

// The next assignment may be long in coming, and another member is repeating the rows meanwhile.
func TestALostSessionWarnsOfRepeatsAtOnce(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{"commit":"manual"}`)
		f.grant("t", 0, 1)
		f.send("t", 0, 0, row)
		f.Finish(f.next(), 1, nil)
		f.member.Revoked(partitionsOf("t", 0, 1), true)
		assert.Equal(f.t, []string{kafka.CodeRebalance}, f.codes())
	})
}

func TestWhereAPartitionThatReturnsStarts(t *testing.T) {
	for name, tc := range map[string]struct {
		othersCommit kafka.Cursor
		want         int64
	}{
		"nobody moved it":                {kafka.Cursor{TopicID: firstLog, Offset: 10}, 12},
		"another member got as far":      {kafka.Cursor{TopicID: firstLog, Offset: 11}, 12},
		"another member went further":    {kafka.Cursor{TopicID: firstLog, Offset: 20}, 20},
		"someone moved the group back":   {kafka.Cursor{TopicID: firstLog, Offset: 3}, 3},
		"another member met a newer log": {kafka.Cursor{TopicID: "second", Offset: 11}, 11},
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, func(f *fake) {
				p := kafka.Partition{Topic: "t"}
				f.committed[p] = kafka.Cursor{TopicID: firstLog, Offset: 10}
				f.subscribe("t", `{"commit":"manual"}`)
				f.grant("t", 0)
				f.send("t", 0, 10, row, row)
				f.Finish(f.next(), 1, nil)
				f.member.Revoked(partitionsOf("t", 0), false)
				f.locked(func() { f.committed[p] = tc.othersCommit })
				f.grant("t", 0)
				assert.Equal(f.t, map[int32]int64{0: tc.want}, f.starts("t"))
			})
		})
	}
}

func TestNothingIsDeliveredOnceTheLeaseHasRunOut(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.subscribe("free", `{"group":false}`)
		f.grant("t", 0)
		f.fail("Confirm", kafka.ErrTimedOut)
		f.pass(testLease)
		f.send("t", 0, 0, row)
		f.send("free", 0, 0, row)
		b := f.next()
		assert.Equal(f.t, "free", b.Topic)
		f.Finish(b, 1, nil)
		assert.Nil(f.t, f.Next(1))

		f.pass(time.Second)
		f.fail("Confirm", nil)
		f.pass(time.Second)
		assert.Equal(f.t, "t", f.next().Topic)
		assert.Equal(f.t, []string{kafka.CodeRebalance}, f.codes())
	})
}

func TestAFailedLookUpIsTriedAgainAndDelaysNoOtherTopic(t *testing.T) {
	withFake(t, func(f *fake) {
		f.fail("OffsetsAt bad", errInjected)
		release := f.stall("OffsetsAt bad")
		f.subscribe("bad", `{"group":false}`)
		f.subscribe("good", `{"group":false}`)
		assert.Len(f.t, f.starts("good"), 2)

		release()
		assert.Equal(f.t, []string{kafka.CodeLibrary}, f.codes())
		f.fail("OffsetsAt bad", nil)
		f.pass(time.Second)
		assert.Len(f.t, f.starts("bad"), 2)
	})
}

func TestTheEndIsStoredForEveryPartitionOnceTheGroupTakesIt(t *testing.T) {
	withFake(t, func(f *fake) {
		f.fail("Commit", errInjected)
		f.subscribe("t", `{"start":"end"}`)
		assert.Equal(f.t, []string{"t"}, f.joined)
		f.grant("t", 0)
		assert.Empty(f.t, f.starts("t"))

		f.fail("Commit", nil)
		assert.EqualValues(f.t, fakeEnd, f.stored("t", 1).Offset)
		assert.Equal(f.t, map[int32]int64{0: fakeEnd}, f.starts("t"))
	})
}

func TestAGapWaitsForTheRowsBeforeIt(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.grant("t", 0)
		f.send("t", 0, 0, row, row, row)
		f.give("t", kafka.RecreatedGap(kafka.Partition{Topic: "t"}, "second"))
		f.send("t", 0, 0, row)
		b := f.next()
		assert.Equal(f.t, 3, b.Len())
		assert.Empty(f.t, f.codes())

		f.Finish(b, 1, nil)
		assert.Equal(f.t, []string{kafka.CodeGap}, f.codes())
		f.Finish(f.next(), 1, nil)
		assert.Equal(f.t, kafka.Cursor{TopicID: "second", Offset: 1}, f.stored("t", 0))
	})
}

func TestNoCommitPassesABatchWhoseOutputsArePending(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.grant("t", 0)
		var outputs []*kafka.Outputs
		for offset := range int64(3) {
			f.send("t", 0, offset, row)
			b := f.next()
			b.Outputs.Add(1)
			outputs = append(outputs, b.Outputs)
			f.Finish(b, 1, nil)
		}
		outputs[2].Done(1, nil)
		assert.Equal(f.t, kafka.NoCursor, f.stored("t", 0))
		outputs[0].Done(1, nil)
		assert.EqualValues(f.t, 1, f.stored("t", 0).Offset)

		outputs[1].Done(1, errInjected)
		assert.Equal(f.t, []string{kafka.CodeDelivery}, f.codes())
		require.NoError(f.t, f.Resume("t"))
		assert.Equal(f.t, map[int32]int64{0: 1}, f.starts("t"))
		assert.EqualValues(f.t, 1, f.stored("t", 0).Offset)
	})
}

func TestARouteRunsAgainIfWhatItPublishedFails(t *testing.T) {
	withFake(t, func(f *fake) {
		messages := []string{`{"to":"a"}`, `{"to":"b"}`}
		f.subscribe("t", `{"route":"to"}`, Target{Route: "a"}, Target{Route: "b"})
		f.grant("t", 0)
		f.send("t", 0, 0, messages...)
		b := f.next()
		b.Outputs.Add(1)
		f.Finish(b, 1, errInjected)
		b.Outputs.Done(1, errInjected)

		require.NoError(f.t, f.Resume("t"))
		f.send("t", 0, 0, messages...)
		assert.Len(f.t, f.next().Parts, 2)
	})
}

func TestASeekInsideATargetFollowsItsBatch(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		f.grant("t", 0)
		f.send("t", 0, 0, row)
		b := f.next()
		require.ErrorContains(f.t, f.Seek("t", table.Sym("middle")), `got "middle"`)
		require.NoError(f.t, f.Seek("t", table.Sym("end")))
		f.Finish(b, 1, nil)
		assert.Equal(f.t, map[int32]int64{0: fakeEnd}, f.starts("t"))
		assert.EqualValues(f.t, fakeEnd, f.stored("t", 0).Offset)
		assert.Equal(f.t, kafka.NoCursor, f.stored("t", 1), "another member's partition")
	})
}

func TestASubscriptionFromTheEndReturnsOnceTheEndIsKnown(t *testing.T) {
	withFake(t, func(f *fake) {
		start := time.Now()
		time.AfterFunc(time.Second, f.stall("OffsetsAt t"))
		f.subscribe("t", `{"start":"end","group":false}`)
		assert.Equal(f.t, time.Second, time.Since(start))
	})
}

func TestASeekThatComesBeforeThePartitionIsLocatedIsStored(t *testing.T) {
	withFake(t, func(f *fake) {
		f.subscribe("t", `{}`)
		time.AfterFunc(time.Second, f.stall("Committed"))
		f.grant("t", 0)
		require.NoError(f.t, f.Seek("t", table.Sym("end")))
		f.locked(func() { assert.Len(f.t, f.committed, 1) })
	})
}

func TestAManualCommitIsRefusedUntilFailedOutputsAreMadeAgain(t *testing.T) {
	withFake(t, func(f *fake) {
		processed := []kafka.Position{{Partition: kafka.Partition{Topic: "t"}}}
		f.subscribe("t", `{"commit":"manual"}`)
		f.grant("t", 0)
		f.send("t", 0, 0, row)
		b := f.next()
		b.Outputs.Add(1)
		f.Finish(b, 1, nil)
		b.Outputs.Done(1, errInjected)
		require.NoError(f.t, f.Resume("t"))
		require.ErrorIs(f.t, f.Commit(processed), errInjected)

		f.send("t", 0, 0, row)
		f.Finish(f.next(), 1, nil)
		require.NoError(f.t, f.Commit(processed))
	})
}
