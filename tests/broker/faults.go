package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/devbroker"
)

// Fail answers every request of one kind, such as kmsg.OffsetCommit or
// kmsg.Produce, with err until stop is called. That includes the fixture's own
// requests. It skips the test on an outside cluster.
func (b *Broker) Fail(key kmsg.Key, err *kerr.Error) (stop func()) {
	b.t.Helper()
	const untilRemoved = -1
	return b.controlled().Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: untilRemoved}).Remove
}

// FailOnce is Fail for the next such request alone.
func (b *Broker) FailOnce(key kmsg.Key, err *kerr.Error) {
	b.t.Helper()
	b.controlled().Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err})
}

// Compact keeps only the last message of each key, in a topic that was created
// with "cleanup.policy=compact". It skips the test on an outside cluster.
func (b *Broker) Compact(topic string) {
	b.t.Helper()
	dev := b.controlled()
	info := dev.TopicInfo(topic)
	if info == nil || info.Configs["cleanup.policy"] == nil {
		b.t.Fatalf("topic %s was not created with cleanup.policy=compact", topic)
	}
	dev.Compact()
}

// Stop shuts the broker down for good. It skips the test on an outside cluster.
func (b *Broker) Stop() {
	b.t.Helper()
	b.controlled().Close()
}

func (b *Broker) controlled() *devbroker.Broker {
	b.t.Helper()
	if b.dev == nil {
		b.t.Skipf("the cluster in $%s is not the test's to control", OutsideBrokers)
	}
	return b.dev
}

// AssignNothingOnce empties the next assignment that a group's leader makes, as if it had
// asked a broker that did not know the topics yet. It skips the test on an outside cluster.
func (b *Broker) AssignNothingOnce() {
	b.t.Helper()
	dev := b.controlled()
	dev.ControlKey(kmsg.SyncGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		assignments := request.(*kmsg.SyncGroupRequest).GroupAssignment
		for i := range assignments {
			assignments[i].MemberAssignment = new(kmsg.ConsumerMemberAssignment).AppendTo(nil)
		}
		dev.DropControl()
		return nil, nil, false
	})
}
