package q_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestManualCommitIsOnlyWhatIsHandedOver(t *testing.T) {
	each(t, 1, map[string]struct {
		commit string
		want   map[int32]int64
	}{
		"nothing":    {"::", map[int32]int64{}},
		"some rows":  {".kafka.commit[h;2#trade]", map[int32]int64{0: 2}},
		"keyed rows": {".kafka.commit[h;`offset xkey trade]", map[int32]int64{0: 3}},
		"no rows":    {".kafka.commit[h;0#trade]", map[int32]int64{}},
		"misc":       {".kafka.commit[h;lastMisc]", map[int32]int64{0: 3}},
	}, func(d *desk, c struct {
		commit string
		want   map[int32]int64
	}) {
		d.put(numbered(0, 3)...)
		d.Do(".kafka.sub[h;T;({[rows;rejects;misc] `trade upsert rows;`lastMisc set misc};`commit`meta!(`manual;`topic`partition`offset))]")
		d.awaitRows("trade", 3)
		d.Do(c.commit, ".kafka.hclose h")
		require.Equal(d.t, c.want, d.committed())
	})
}

func TestCommitSignalsWhatItCannotDo(t *testing.T) {
	d := open(t, 2)
	d.Signals(".kafka.commit[h;`topic`partitions`offsets!(T;0 1i;0 5)]", "type")
	defer d.broker.Fail(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed)()
	d.Signals(".kafka.commit[h;([] topic:enlist T; partition:enlist 1i; offset:enlist 0)]", "kafka", d.topic+" partition 1")
}

func TestOffsetsShowLagUntilCaughtUp(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 5)...)
	d.broker.DeleteBefore(d.topic, 0, 2)
	d.Match("(0;`topic`partition`committed`position`low`high`lag)", "(count;cols)@\\:.kafka.offsets h")
	d.Do(".kafka.sub[h;T;{[msgs] 'wait}]")
	d.awaitHold()
	d.Match("(T;0i;0N;2;2;5;3)", "value first .kafka.offsets h")
	d.Do(".kafka.sub[h;T;`trade]")
	d.Eventually("(T;0i;5;5;2;5;0)~value first .kafka.offsets h")
}

func TestAssignedPartitionsDeliverOutsideTheGroup(t *testing.T) {
	each(t, 2, map[string][2]string{
		"dictionary": {"(enlist T)!enlist 1#1", "3 4 5"},
		"table":      {"([] topic:T; partition:1#1i; offset:1)", "4 5"},
	}, func(d *desk, c [2]string) {
		d.put(numbered(0, 3)...)
		d.broker.Produce(d.topic, 1, numbered(3, 6)...)
		d.Do(".kafka.assign[h;"+c[0]+"]", ".kafka.sub[h;T;`trade]")
		d.Eventually("5 in trade`n")
		d.Match(c[1], "trade`n")
		require.Zero(d.t, d.broker.Members(d.group))
		d.Do(".kafka.unsub[h;T]", ".kafka.assign[h;`::]")
		d.Eventually("0=count .kafka.offsets h")
	})
}

func TestMetadataListsPartitions(t *testing.T) {
	d := open(t, 2)
	d.put(numbered(0, 3)...)
	d.Match("`topic`partition`leader`replicas`low`high", "cols .kafka.metadata h")
	d.Match("([] partition:0 1i; low:0 0; high:3 0)", "select partition,low,high from .kafka.metadata h where topic=T")
}
