package q_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// openDay makes D a day that began 12 hours ago, and defines run, which starts the
// database on it with more options.
func (d *rdbDesk) openDay() {
	d.Do("now:.z.p", "D:`date$now", "run:{[targets;opts] `live set 0#live; start[targets;opts,(1#`rollover)!1#0D12:00:00+now-`timestamp$D]}", "none:upTo 0Nd")
}

func TestRDBRestartsOnItsFirstDayAfterAQuietPartitionIsTrimmed(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, -100)
	d.putHours(d.quotes, -100)
	d.openDay()
	d.Do("run[both;none]")
	d.Eventually("1=count live")
	d.broker.ProduceRecords(tick(d.topic, time.Now(), "a", 1))
	d.broker.DeleteBefore(d.topic, 0, 1)
	d.broker.DeleteBefore(d.quotes, 0, 1)
	d.reopen()
	d.Do("run[both;none]")
	d.Eventually("1=count live")
	d.Match("(1#1;0;0)", "(trade`n;count quote;count errs)")
}

func TestRDBSavesWholeDaysOfAQuietPartitionThatIsTrimmed(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 25)
	d.putHours(d.quotes, 2)
	d.Do("start[both;upTo D]")
	d.Eventually("1=count live")
	d.broker.DeleteBefore(d.quotes, 0, 1)
	d.reopen()
	d.Do("start[both;upTo D+2]")
	d.Eventually("2=count live")
	d.Match("(D+0 1 2;0)", "(ended;count errs)")
}

func TestRDBKeepsALateTickOfANewTopicAcrossARestart(t *testing.T) {
	d := openRDB(t)
	d.openDay()
	d.Do("start[one;`from`to`rollover!(D-1;D-1;0D12:00:00+now-`timestamp$D)]")
	d.Eventually("1=count live")
	d.Do("run[both;none]")
	d.Eventually("1=count live")
	d.putHours(d.quotes, 7)
	d.awaitRows("quote", 1)
	d.reopen()
	d.Do("run[both;none]")
	d.Eventually("1=count live")
	d.Match("1#7", "quote`n")
}

func TestRDBDoesNotSaveAFirstDayWhoseTopicWasCreatedAgain(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1)
	d.Do("start[one;upTo D];.kafka.unsub[h;T]")
	d.broker.Recreate(d.topic, 1)
	d.reopen()
	d.Do("start[one;upTo D]")
	d.Eventually("(`save in errs`code)or 0<count live")
	require.Empty(t, daysIn(t, d.db))
}

func TestRDBRemembersThatItsFirstDayIsPartial(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 2)
	d.broker.DeleteBefore(d.topic, 0, 1)
	d.Do("start[one;`to`partial!D,D];.kafka.unsub[h;T]")
	d.Signals("start[one;upTo D]", "partial set to 2024.03.01")
	d.Do("start[one;`to`partial!D,D]")
	d.Eventually("1=count live")
	d.Match("0b", "(-9!read1 hsym`$db,\"/2024.03.01/trade/.kafka\")`whole")
}

func TestRDBStartedBeforeItsFirstDayLeavesOutEarlierMessages(t *testing.T) {
	d := openRDB(t)
	early := time.Now()
	// The day D begins a moment from now.
	d.Do("begin:.z.p+0D00:00:01", "D:`date$begin", "opts:`rollover`grace!(1D+begin-`timestamp$D;100)", "start[one;opts]")
	d.broker.ProduceRecords(tick(d.topic, early, "a", 0))
	if d.MustEval(".z.p<begin") != "1b" {
		t.Skip("the machine was too slow to publish before the day began")
	}
	d.Eventually(".z.p>begin+0D00:00:00.001")
	d.broker.ProduceRecords(tick(d.topic, time.Now(), "a", 1), tick(d.topic, early, "a", 2))
	d.Eventually("2 in trade`n")
	d.Match("(1 2;0;0)", "(trade`n;count ended;count errs)")
	d.broker.DeleteBefore(d.topic, 0, 1)
	d.reopen()
	d.Do("start[one;opts]")
	d.Eventually("1 2~trade`n")
}

func TestRDBLeavesTheGlobalSymAsItWas(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1)
	// On kdb+, .Q.en replaces sym with the file's. This does the same on any host.
	d.Do("sym:`x`y", "splay:.kafka.i.splay", ".kafka.i.splay:{[w;f;t;p] splay[w;f;t;p]; `sym set 1#`a;}", "start[one;upTo D]")
	d.Eventually("1=count live")
	d.Match("`x`y", "sym")
	d.Match("\"a\"", "first raze string stored[D;`trade]`sym")
}

func TestRDBDoesNotStartAtAWildStampAmongEarlierDays(t *testing.T) {
	d := openRDB(t)
	wild := time.Now().Add(30 * time.Minute)
	d.putHours(d.topic, 1)
	d.broker.ProduceRecords(tick(d.topic, wild, "a", 100))
	d.putHours(d.topic, 2, 3, 25, 4)
	d.broker.ProduceRecords(tick(d.quotes, wild, "a", 100))
	d.putHours(d.quotes, 25)
	d.Do("start[both;`from`to!D+1 1]")
	d.Eventually("1=count live")
	d.Do("start[one;upTo D]")
	d.Eventually("2=count live")
	d.Match("((1 2 3 100;4 25);25 100)", "(ns[D+0 1;`trade];stored[D+1;`quote]`n)")
}

func TestRDBHoldsAtAnUnreadableBatchAfterAWildStart(t *testing.T) {
	d := openRDB(t)
	d.broker.ProduceRecords(tick(d.topic, time.Now().Add(30*time.Minute), "a", 0))
	d.broker.ProduceUnreadable(d.topic, 0, 1, kgo.CodecGzip)
	d.broker.ProduceRecords(tick(d.topic, time.Now(), "a", 1))
	d.openDay()
	d.Do("run[one;none]")
	d.Eventually("`decode in errs`code")
	d.Do(".kafka.skip[h;T]")
	d.awaitRows("trade", 2)
}
