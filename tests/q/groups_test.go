package q_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestGroupsListsTheSubscriptionsPartitions(t *testing.T) {
	d := open(t, 2)
	d.Match("`group`state`protocol`member`client`host`topic`partitions", "cols .kafka.groups h")
	d.put(numbered(0, 1)...)
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 1)
	d.Match("enlist 0b", ".kafka.subs[h]`waiting")
	d.Match("(`"+d.group+";`Stable;`classic;0 1i)", "first each (select from .kafka.groups h where topic=T)`group`state`protocol`partitions")
}

func TestSubsSaysWhenTheGroupKeepsASubscriptionWaiting(t *testing.T) {
	d := open(t, 1)
	d.newTopic("U", 1)
	release := d.broker.Stall(kmsg.JoinGroup)
	d.put(numbered(0, 1)...)
	d.Do(".kafka.sub[h;T;`trade]", ".kafka.sub[h;U;(`quote;(enlist`group)!enlist 0b)]")
	d.Match("(10b;00b)", ".kafka.subs[h]`waiting`paused")
	release()
	d.awaitRows("trade", 1)
	d.Match("00b", ".kafka.subs[h]`waiting")
}

func TestAMemberWaitsWhileAnotherHasThePartition(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 1)...)
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 1)
	d.Do("g:.kafka.hopen(`:pq:kafka:c2;cfg,(enlist`heartbeat.interval.ms)!enlist`100)", ".kafka.sub[g;T;`trade]")
	d.Eventually("1=sum (.kafka.subs[h]`waiting),.kafka.subs[g]`waiting")
	d.Do(".kafka.hclose h")
	d.put(numbered(1, 2)...)
	d.awaitRows("trade", 2)
	d.Match("enlist 0b", ".kafka.subs[g]`waiting")
}
