package q_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// publishers are the ways in which a target can pass msgs on to the topic U of the alias g.
var publishers = map[string]string{
	"pub":        ".kafka.pub[g;U;`;msgs`data]",
	"append":     ".kafka.append[g;U;([] n:msgs`offset)]",
	"async":      "neg[g](U;`;msgs`data)",
	"coordinate": "(`$\":pq:kafka:out:\",string[U],\"/\")upsert([] n:msgs`offset)",
}

// pipeline subscribes T to a target that publishes to U on a broker of its own,
// and counts its messages in taken.
type pipeline struct {
	*desk
	out      *broker.Broker
	outTopic string
	publish  string
}

func newPipeline(d *desk, publish string) *pipeline {
	if strings.Contains(publish, ":pq:") {
		d.needsCoordinates()
	}
	out := broker.Start(d.t)
	d.put(numbered(0, 3)...)
	return &pipeline{d, out, out.Topic(1), publish}
}

func (p *pipeline) start() {
	p.Do("U:`"+p.outTopic, "taken:0", "g:.kafka.hopen(`:pq:kafka:out;"+cfgOf(p.out.Addr(), "")+")",
		".kafka.sub[h;T;{[msgs] "+p.publish+";`taken set taken+count msgs}]")
}

func TestPipelineKilledWhileItsOutputIsStalledHasCommittedNothing(t *testing.T) {
	each(t, 1, publishers, func(d *desk, publish string) {
		p := newPipeline(d, publish)
		release := p.out.Stall(kmsg.Produce)
		p.start()
		d.Eventually("taken=3")
		// A later commit of the same alias shows that the pipeline's has had its chance.
		witness := d.newTopic("W", 1)
		d.broker.Produce(witness, 0, "one")
		d.Do(".kafka.sub[h;W;{[msgs]}]")
		d.Eventually("1~exec first committed from .kafka.offsets[h] where topic=W")
		d.Signal(os.Kill)
		d.Wait()
		require.Zero(d.t, d.committed()[0])

		release()
		d.Session = qsession.Start(d.t)
		// The killed member holds its partitions until its session ends.
		d.Do("T:`"+d.topic, "cfg:"+cfgOf(d.broker.Addr(), d.group))
		d.reopen()
		d.Do(".kafka.assign[h;(1#T)!enlist 1#0]")
		p.start()
		d.Eventually("taken=3")
		d.Do(".kafka.flush[g;30000]")
		require.Subset(d.t, p.out.Values(p.outTopic), numbered(0, 3))
	})
}

func TestOutputThatFailsHoldsTheTopicUntilResumed(t *testing.T) {
	each(t, 1, publishers, func(d *desk, publish string) {
		p := newPipeline(d, publish)
		stop := p.out.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)
		p.start()
		d.awaitHold()
		d.Eventually("`delivery in exec code from errs where topic=T")
		require.Zero(d.t, d.committed()[0])
		stop()
		d.Do("g:.kafka.hopen(`:pq:kafka:out;"+cfgOf(p.out.Addr(), "")+")", ".kafka.resume[h;T]")
		d.awaitCommit(3)
		require.Equal(d.t, numbered(0, 3), p.out.Values(p.outTopic))
	})
}

func TestRefusedAsyncPublishHoldsTheTopicOnlyIfItsTargetSentIt(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":0}`)
	d.Do("refuse:0b", ".kafka.sub[h;T;{[msgs] if[refuse;neg[h](T;`;1.5)]}]",
		"while[0=exec sum messages from .kafka.subs h;neg[h](T;`;1.5);.kafka.poll[h;0]]")
	d.awaitCommit(1)
	d.Do("refuse:1b")
	d.put(`{"n":1}`)
	d.awaitHold()
	require.Contains(t, d.MustEval("first .kafka.subs[h]`reason"), "refused")
	require.EqualValues(t, 1, d.committed()[0])
}

func TestCommitInsideATargetWaitsForWhatItSent(t *testing.T) {
	d := open(t, 1)
	p := newPipeline(d, publishers["async"]+";`outcome set .[.kafka.commit;(h;msgs);{[e] e}]")
	p.out.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed)
	p.start()
	d.Eventually("0<taken")
	d.Match("10h", "type outcome")
	require.Zero(t, d.committed()[0])
}
