package q_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/qsession"
)

// transactional is a desk whose alias has a transactional.id, with U for a topic to publish to.
type transactional struct {
	*desk
	out string
}

// withTransactions takes further keys and values of cfg.
func withTransactions(d *desk, cfg ...string) *transactional {
	cfg = append(cfg, "transactional.id", d.group)
	for i := 0; i < len(cfg); i += 2 {
		d.Do(fmt.Sprintf("cfg[`%s]:`$%q", cfg[i], cfg[i+1]))
	}
	d.reopen()
	return &transactional{d, d.newTopic("U", 1)}
}

// forward subscribes a target that passes T on to U, and then runs after.
func (d *transactional) forward(after string) {
	d.Do(".kafka.sub[h;T;({[msgs] .kafka.pub[h;U;`;msgs`data];" + after + "};" + opt("commit", "`transaction") + ")]")
}

// requireForwarded waits for the commit of n messages, and checks that U has each once.
func (d *transactional) requireForwarded(n int) {
	d.t.Helper()
	d.awaitCommit(int64(n))
	d.Eventually(fmt.Sprintf("%d<=count .kafka.read[h;U]", n))
	require.Equal(d.t, numbered(0, n), d.broker.Values(d.out))
}

func (d *desk) awaitError(code string, parts ...string) {
	d.t.Helper()
	d.Eventually("`" + code + " in errs`code")
	text := d.MustEval("raze exec error from errs where code=`" + code)
	for _, part := range parts {
		require.Contains(d.t, text, part)
	}
}

func TestTargetThatSignalsAbortsWhatItPublished(t *testing.T) {
	each(t, 1, map[string]string{
		"append": ".kafka.append[h;U;([] n:msgs`offset)]",
		"async":  "neg[h](U;`;msgs`data)",
		"sync":   "h(U;`;msgs`data)",
	}, func(base *desk, publish string) {
		d := withTransactions(base)
		d.put(numbered(0, 2)...)
		d.Do("fail:0b", ".kafka.sub[h;T;({[msgs] "+publish+";if[fail;'`boom]};"+opt("commit", "`transaction")+")]")
		d.requireForwarded(2)
		d.Do("fail:1b")
		d.put(numbered(2, 5)...)
		d.awaitHold()
		d.requireForwarded(2)
		d.Do("fail:0b", ".kafka.resume[h;T]")
		d.requireForwarded(5)
		require.EqualValues(d.t, 5, d.broker.CommittedInThisLog(d.group, d.topic)[0])
	})
}

func TestTransactIsAtomicAndOtherPublishesStillWork(t *testing.T) {
	d := withTransactions(open(t, 1))
	d.put("a", "b")
	d.Do("done:([] topic:1#T; partition:1#0i; offset:1#1)", "h(U;`;\"outside\")")
	d.Signals(".kafka.transact[h;{neg[h](U;`;\"no\");.kafka.commit[h;done];'`boom}]", "boom")
	d.Signals(".kafka.transact[h;{.kafka.pub[h;U;`;\"no\"];.kafka.transact[h;{}]}]", "do not nest")
	d.Signals(".kafka.transact[h;{.kafka.pub[h;U;`;\"no\"];neg[h](U;`;1.5)}]", "aborted", "refused")
	d.Signals(".kafka.transact[h;{.kafka.pub[h;U;`;\"no\"];.kafka.hclose h}]", "closed inside")
	require.Zero(t, d.committed()[0])
	d.reopen()
	d.Do(".kafka.TIMEOUT:30000")
	d.Match("7", ".kafka.transact[h;{neg[h](U;`;\"yes\");.kafka.commit[h;done];7}]")
	d.awaitCommit(2)
	d.Eventually("2<=count .kafka.read[h;(U;" + opt("decode", "`bytes") + ")]")
	require.Equal(t, []string{"outside", "yes"}, d.broker.Values(d.out))
}

func TestTransactionsNeedATransactionalID(t *testing.T) {
	d := open(t, 1)
	d.Signals(".kafka.transact[h;{}]", "transactional.id")
	d.Signals(".kafka.sub[h;T;({[msgs]};"+opt("commit", "`transaction")+")]", "transactional.id")
}

func TestFencedAliasCommitsNothingMore(t *testing.T) {
	d := withTransactions(open(t, 1))
	d.put(numbered(0, 2)...)
	d.forward("")
	d.requireForwarded(2)
	d.Do(".kafka.TIMEOUT:30000", "W:`"+d.broker.Topic(1), "g:.kafka.hopen(`:pq:kafka:other;cfg)", ".kafka.transact[g;{.kafka.pub[g;W;`;\"x\"]}]")
	d.put(numbered(2, 4)...)
	d.awaitError("delivery", "fenced", "open the alias again")
	d.requireForwarded(2)
	d.reopen()
	d.forward("")
	d.requireForwarded(4)
}

func TestTransactionThatTimesOutIsHeld(t *testing.T) {
	d := withTransactions(open(t, 1), "transaction.timeout.ms", "2000")
	d.put(numbered(0, 2)...)
	d.Do("slow:1b")
	d.forward("if[slow;system\"sleep 2.1\"]")
	d.awaitError("target", "transaction.timeout.ms")
	require.Empty(t, d.broker.Values(d.out))
	d.Do("slow:0b", ".kafka.resume[h;T]")
	d.requireForwarded(2)
}

func TestRefusedTransactionIsAbortedAndOffersNothingToResend(t *testing.T) {
	type refusal struct {
		key kmsg.Key
		err *kerr.Error
	}
	each(t, 1, map[string]refusal{
		"messages": {kmsg.Produce, kerr.TopicAuthorizationFailed},
		"offsets":  {kmsg.TxnOffsetCommit, kerr.GroupAuthorizationFailed},
	}, func(base *desk, fault refusal) {
		d := withTransactions(base)
		d.put(numbered(0, 3)...)
		stop := d.broker.Fail(fault.key, fault.err)
		d.forward("")
		d.awaitError("delivery", "will come again", "aborted")
		d.Match("0", "count .kafka.undelivered h")
		require.Zero(d.t, d.committed()[0])
		stop()
		// librdkafka remembers a refused topic for a second, so the first resume may be held again.
		d.Eventually("{.kafka.resume[h;T];3~first exec committed from .kafka.offsets h}[]")
		d.requireForwarded(3)
	})
}

func TestStaleGenerationIsRetriedWhileThePartitionIsOurs(t *testing.T) {
	d := withTransactions(open(t, 1))
	d.put(numbered(0, 3)...)
	d.broker.FailOnce(kmsg.TxnOffsetCommit, kerr.IllegalGeneration)
	d.forward("")
	d.requireForwarded(3)
	d.Match("0", "count errs")
}

func TestRebalanceInsideATransactionAbortsIt(t *testing.T) {
	d := withTransactions(open(t, 1), "session.timeout.ms", "3000", "heartbeat.interval.ms", "100", "max.poll.interval.ms", "3000")
	d.put(numbered(0, 3)...)
	// The first run brings another member in, and stays until that one has committed.
	d.Do("W:`"+d.broker.Topic(1), "once:1b", "other:cfg", "other[`transactional.id]:`$string[T],\"-other\"",
		"g:.kafka.hopen(`:pq:kafka:other;other)",
		"stay:{[] `once set 0b;.kafka.sub[g;W;{[msgs]}];while[not count .kafka.offsets g;system\"sleep 0.05\"]}")
	d.forward("if[once;stay[]]")
	d.awaitError("rebalance", "rebalanced inside the transaction")
	d.requireForwarded(3)
}

func TestUnansweredCommitIsNeverTakenForAnAbort(t *testing.T) {
	d := withTransactions(open(t, 1))
	send := ".kafka.transact[h;{.kafka.pub[h;U;`;\"x\"]}]"
	d.Do(".kafka.TIMEOUT:30000", send, ".kafka.TIMEOUT:2000")
	release := d.broker.Stall(kmsg.EndTxn)
	d.Signals(send, "may or may not", "open the alias again")
	release()
	d.Signals(send, "open the alias again")
}

func TestDeadLettersAndRoutesAbortWithTheirBatch(t *testing.T) {
	d := withTransactions(open(t, 1))
	dead := d.newTopic("D", 1)
	d.put(`{"k":"a","n":0}`, poison, `{"k":"t","n":7}`, `{"k":"b","n":1}`)
	d.Do("fail:1b", "send:{[rows;rejects;misc] .kafka.append[h;U;select n from rows]}",
		".kafka.sub[h;T;(`a`t`b!(send;`kept;{[rows;rejects;misc] if[fail;'`boom];send[rows;rejects;misc]});`route`commit`dead_letter!(`k;`transaction;D))]")
	d.awaitHold()
	require.Empty(t, d.broker.Values(dead))
	d.Do("fail:0b", ".kafka.resume[h;T]", ".kafka.TIMEOUT:30000")
	d.awaitCommit(4)
	d.Eventually("(2<=count .kafka.read[h;U])and 0<count .kafka.read[h;(D;" + opt("decode", "`bytes") + ")]")
	require.Equal(t, numbered(0, 2), d.broker.Values(d.out))
	require.Equal(t, []string{poison}, d.broker.Values(dead))
	d.Match("enlist 7", "kept`n")
}

func TestSlowCommitIsWaitedOutAndCloseDoesNotHangOnOne(t *testing.T) {
	d := withTransactions(open(t, 1))
	d.put(numbered(0, 2)...)
	d.forward("")
	d.requireForwarded(2)
	release := d.broker.Stall(kmsg.EndTxn)
	d.put(numbered(2, 4)...)
	d.Eventually("4=exec sum messages from .kafka.subs h")
	d.Do(".kafka.TIMEOUT:600")
	d.Signals(".kafka.checkpoint h", "Timed out")
	release()
	d.Do(".kafka.TIMEOUT:30000")
	d.requireForwarded(4)

	d.broker.Stall(kmsg.Produce)
	d.Do(".kafka.seek[h;T;`beginning]", ".kafka.TIMEOUT:300")
	d.Eventually("8=exec sum messages from .kafka.subs h")
	d.Signals(".kafka.hclose h", "transaction is not committed")
}

func TestMembersThatComeAndGoForwardEachMessageOnce(t *testing.T) {
	each(t, 4, map[string][]string{
		"eager":       {"heartbeat.interval.ms", "50"},
		"cooperative": {"heartbeat.interval.ms", "50", "partition.assignment.strategy", "cooperative-sticky"},
		"consumer":    {"group.protocol", "consumer"},
	}, func(base *desk, cfg []string) {
		d, sent := withTransactions(base, cfg...), 0
		feedUntil := func(condition string) {
			for deadline := time.Now().Add(qsession.Patience); d.MustEval(condition) != "1b"; sent++ {
				require.True(d.t, time.Now().Before(deadline), condition)
				d.broker.Produce(d.topic, int32(sent%4), numbered(sent, sent+1)...)
			}
		}
		d.Do(".kafka.TIMEOUT:30000", "other:cfg", "other[`transactional.id]:`$string[T],\"-other\"",
			"follow:{[h] .kafka.sub[h;T;({[h;msgs] .kafka.pub[h;U;`;msgs`data]}h;"+opt("commit", "`transaction")+")]}", "follow h")
		feedUntil("0<exec sum messages from .kafka.subs h")
		d.Do("follow g:.kafka.hopen(`:pq:kafka:other;other)")
		feedUntil("10<exec sum messages from .kafka.subs g")
		d.Do(".kafka.hclose h")
		d.Eventually(fmt.Sprintf("%d<=count distinct .kafka.read[g;U]`n", sent))
		d.Do(".kafka.hclose g")
		require.ElementsMatch(d.t, numbered(0, sent), d.broker.Values(d.out))
	})
}
