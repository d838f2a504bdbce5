package q_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/qsession"
)

// watch returns a function that waits for the next request of one kind, which stalls if stall is set.
func (d *desk) watch(key kmsg.Key, stall bool) (await, release func()) {
	seen := make(chan struct{})
	note := sync.OnceFunc(func() { close(seen) })
	release = d.broker.StallIf(key, func(kmsg.Request) bool {
		note()
		return stall
	})
	return func() {
		d.t.Helper()
		select {
		case <-seen:
		case <-time.After(qsession.Patience):
			require.FailNow(d.t, "no request came", key.Name())
		}
	}, release
}

func TestSubscriptionChangesWhileBatchesAwaitTheirTransaction(t *testing.T) {
	each(t, 1, map[string]string{
		"sub again":     "follow[]",
		"unsub and sub": ".kafka.unsub[h;T];follow[]",
		"unsub":         ".kafka.unsub[h;T]",
	}, func(base *desk, change string) {
		d := withTransactions(base, "heartbeat.interval.ms", "50")
		d.put(numbered(0, 4)...)
		awaitProduce, release := d.watch(kmsg.Produce, true)
		d.Do(".kafka.TIMEOUT:30000", "follow:{[] .kafka.sub[h;T;({[msgs] .kafka.pub[h;U;`;msgs`data]};`commit`max_per_wake!(`transaction;1))]}", "follow[]")
		awaitProduce()
		d.Eventually("4=exec sum messages from .kafka.subs h")
		d.Do("{" + change + "}[]")
		release()
		d.requireForwarded(4)
		d.Do(".kafka.hclose h")
		require.Equal(d.t, numbered(0, 4), d.broker.Values(d.out))
	})
}

func TestExitInsideATransactionAbortsIt(t *testing.T) {
	const work = ".kafka.pub[h;U;`;\"no\"];neg[h](U;`;\"no\");exit 3"
	each(t, 1, map[string]string{
		"transact": ".kafka.transact[h;{" + work + "}]",
		"target":   ".kafka.sub[h;T;({[msgs] " + work + "};" + opt("commit", "`transaction") + ")]",
	}, func(base *desk, line string) {
		d := withTransactions(base)
		d.put("a")
		d.Type(line)
		require.Equal(d.t, 3, d.Wait())
		require.Empty(d.t, d.broker.Values(d.out))
		require.Zero(d.t, d.committed()[0])
	})
}

func TestFencedAliasLeavesItsSuccessorsOffsetsWhenItsSubscriptionChanges(t *testing.T) {
	each(t, 1, map[string]string{
		"unsub": ".kafka.unsub[h;T]",
		"auto":  ".kafka.sub[h;T;{[msgs] '`boom}]",
	}, func(base *desk, change string) {
		d := withTransactions(base)
		d.Do(".kafka.TIMEOUT:30000", ".kafka.assign[h;(enlist T)!enlist enlist 0i]", "old:h", "W:`"+d.broker.Topic(1),
			".kafka.transact[h;{.kafka.pub[h;W;`;\"x\"]}]", "h:.kafka.hopen(`:pq:kafka:successor;cfg)", ".kafka.assign[h;(enlist T)!enlist enlist 0i]")
		d.put(numbered(0, 3)...)
		d.forward("")
		d.requireForwarded(3)
		d.Do(".kafka.hclose h", "h:old", ".kafka.assign[h;([] topic:1#T; partition:1#0i; offset:1#0)]")
		d.forward("")
		d.awaitError("delivery", "fenced")
		d.Do(change)
		_, _ = d.Eval(".kafka.hclose h") // it may say again that it is fenced
		require.EqualValues(d.t, 3, d.committed()[0])
	})
}

func TestTransactRefusesRowsThatAreOvertakenWhileItIsSent(t *testing.T) {
	d := withTransactions(open(t, 1), "heartbeat.interval.ms", "50")
	d.put(numbered(0, 3)...)
	d.Do(".kafka.TIMEOUT:30000", "done:([] topic:1#T; partition:1#0i; offset:1#2)",
		"follow:{[] .kafka.sub[h;T;({[msgs]};"+opt("commit", "`manual")+")]}", "follow[]",
		"finish:{[h] .kafka.transact[h;{[h;unused] .kafka.pub[h;U;`;\"result\"];.kafka.commit[h;done]}h]}")
	d.Eventually("3=exec sum messages from .kafka.subs h")
	d.Do(".kafka.unsub[h;T]")
	require.Eventually(t, func() bool { return d.broker.Members(d.group) == 0 }, qsession.Patience, 10*time.Millisecond)
	d.Do("other:cfg", "other[`transactional.id]:`$string[T],\"-other\"", "finish .kafka.hopen(`:pq:kafka:other;other)")

	// The partition comes back after the call has begun, and before its offsets are sent.
	awaitProduce, releaseProduce := d.watch(kmsg.Produce, true)
	releaseOffsets := d.broker.Stall(kmsg.OffsetFetch)
	d.Do("follow[]")
	result := d.Begin("@[finish;h;{x}]")
	awaitProduce()
	awaitFetch, _ := d.watch(kmsg.Fetch, false)
	releaseOffsets()
	awaitFetch()
	releaseProduce()
	text, err := result()
	require.NoError(t, err)
	require.Contains(t, text, "another member has committed")
	require.Equal(t, []string{"result"}, d.broker.Values(d.out))
}

func TestTransactionWaitsForWhatItsTargetPublishedOnAnotherAlias(t *testing.T) {
	d := withTransactions(open(t, 1))
	side := d.newTopic("W", 1)
	d.put(numbered(0, 3)...)
	d.Do("g:.kafka.hopen(`:pq:kafka:other;(enlist`transactional.id)_cfg)")
	awaitProduce, release := d.watch(kmsg.Produce, true)
	d.forward("neg[g](W;`;msgs`data)")
	awaitProduce()
	d.Do(".kafka.TIMEOUT:300")
	d.Signals(".kafka.checkpoint h", "Timed out")
	require.Zero(t, d.committed()[0])
	release()
	d.Do(".kafka.TIMEOUT:30000")
	d.requireForwarded(3)
	require.Equal(t, numbered(0, 3), d.broker.Values(side))
}
