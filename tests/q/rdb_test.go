package q_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/qsession"
)

const wholeDay = 24 * time.Hour

// firstDay is the global D in q.
var firstDay = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

// rdbPrelude defines start, which runs the database in db with more options, and
// stored, which reads a table of one day back.
func rdbPrelude(db string) []string {
	return []string{
		fmt.Sprintf("db:%q", db), "D:2024.03.01", "ended:`date$()", "live:`date$()",
		"trade:quote:([] time:`timestamp$(); sym:`$(); n:`long$())",
		"start:{[targets;opts] .kafka.rdb[h;targets;(`db`from`eod`caughtup!(hsym`$db;D;{[day] `ended set ended,day};{[day] `live set live,day})),opts]}",
		"stored:{[day;name] if[.kafka.i.onKdb;`sym set get hsym`$db,\"/sym\"];select from get hsym`$db,\"/\",string[day],\"/\",string[name],\"/\"}",
		"ns:{[days;name] {[name;day] stored[day;name]`n}[name] each days}",
	}
}

// rdbDesk is a desk with two topics that keep old messages, T and Q.
type rdbDesk struct {
	*desk
	db, quotes string
}

func openRDB(t *testing.T) *rdbDesk {
	d := &rdbDesk{desk: open(t, 1), db: filepath.Join(t.TempDir(), `a "db" $(of) it's`)}
	d.topic, d.quotes = d.broker.Topic(1, "retention.ms=-1"), d.broker.Topic(1, "retention.ms=-1")
	d.Do(rdbPrelude(d.db)...)
	d.Do("T:`"+d.topic, "Q:`"+d.quotes, "one:(1#T)!1#`trade", "both:(T;Q)!`trade`quote", "upTo:{(1#`to)!1#x}")
	return d
}

func tick(topic string, stamp time.Time, sym string, n int) *kgo.Record {
	return &kgo.Record{Topic: topic, Timestamp: stamp, Value: fmt.Appendf(nil, `{"time":%q,"sym":%q,"n":%d}`, stamp.UTC().Format(time.RFC3339Nano), sym, n)}
}

// putHours publishes a tick at each of some hours after firstDay, with the hour as its n.
func (d *rdbDesk) putHours(topic string, hours ...int) {
	for _, hour := range hours {
		d.broker.ProduceRecords(tick(topic, firstDay.Add(time.Duration(hour)*time.Hour), "a", hour))
	}
}

func daysIn(t *testing.T, db string) (days []string) {
	entries, err := os.ReadDir(db)
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.Name()[0] == '2' {
			days = append(days, entry.Name())
		}
	}
	return days
}

func TestRDBSavesEachDaySortedWithEveryTable(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, -1)
	for n, sym := range []string{"b", "a", "b", "a", "a"} {
		d.broker.ProduceRecords(tick(d.topic, firstDay.Add(time.Duration([]int{2, 3, 1, 3, 1}[n])*time.Hour), sym, n))
	}
	d.putHours(d.topic, 49, 23, 72)
	d.Do("start[both;upTo D+2]")
	d.Eventually("live~1#D+2")
	d.Match("(4 1 3 2 0;`long$();23 49)", "ns[D+0 1 2;`trade]")
	d.Match("(\"aaabb\";`time`sym`n;0)", "(raze string stored[D;`trade]`sym;cols stored[D;`quote];count stored[D;`quote])")
	d.Match("(D+0 1 2;0;0;0)", "(ended;count trade;count errs;count .kafka.subs h)")
	require.Len(t, daysIn(t, d.db), 3)
}

func TestRDBKeepsATickThatComesAfterItsDayAcrossARestart(t *testing.T) {
	d := openRDB(t)
	sent := time.Now()
	d.broker.ProduceRecords(tick(d.topic, sent, "a", 0))
	// The day D ends a moment from now, so the next is open for the rest of the test.
	d.Do("end:.z.p+0D00:00:00.5", "D:`date$end", "opts:`rollover`grace!(end-`timestamp$D;100)", "start[one;opts]")
	d.Eventually("ended~1#D")
	d.broker.ProduceRecords(tick(d.topic, sent, "a", 1))
	d.awaitRows("trade", 1)
	d.reopen()
	d.Do("live:0#live", "start[one;opts]")
	d.Eventually("live~1#D+1")
	d.Match("(1#0;1#1;0)", "(stored[D;`trade]`n;trade`n;count errs)")
}

func TestRDBStartedOnALaterDayDoesNotPassOverItsFirst(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 25)
	d.Do("start[one;upTo D+1];.kafka.unsub[h;T]", "start[one;`from`to!D+1 1]")
	d.Eventually("0<count live")
	d.Match("(1#1;1#25)", "ns[D+0 1;`trade]")
}

func TestRDBTakesOnTopicsAndPartitionsThatAreAdded(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 25)
	d.putHours(d.quotes, 2, 26)
	d.Do("start[one;upTo D]")
	d.Eventually("1=count live")
	d.broker.AddPartitions(d.topic, 2)
	late := tick(d.topic, firstDay, "a", 0)
	late.Partition = 1
	d.broker.ProduceWith([]*kgo.Record{late})
	d.Do("start[both;upTo D+1]")
	d.Eventually("2=count live")
	d.Match("(0 25;1#26)", "(stored[D+1;`trade]`n;stored[D+1;`quote]`n)")
}

func TestRDBDoesNotSaveDaysThatRetentionHasCut(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 25, 49, 50, 73)
	d.Do("start[one;upTo D]")
	d.Eventually("1=count live")
	d.broker.DeleteBefore(d.topic, 0, 3)
	d.Do("start[one;upTo D+3]")
	d.Eventually("`gap`save~errs`code")
	require.Contains(t, d.MustEval("last errs`error"), "partial set to 2024.03.03")
	require.Len(t, daysIn(t, d.db), 1)

	d.Do("start[one;`to`partial!D+3 1]")
	d.Eventually("any errs[`error]like\"2024.03.03 is not saved*\"")
	d.Do("start[one;`to`partial!D+3 2]")
	d.Eventually("2=count live")
	d.Match("(`long$();1#50;1#73)", "ns[D+1 2 3;`trade]")
	d.Match("1001b", "{(-9!read1 hsym`$db,\"/\",string[x],\"/trade/.kafka\")`whole} each D+til 4")
}

func TestRDBRefusesAFirstDayThatRetentionHasCut(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1, 2, 25)
	d.broker.DeleteBefore(d.topic, 0, 1)
	d.Signals("start[one;upTo D+1]", "may have removed", "later from")
	d.Do("start[one;`from`to!D+1 1]")
	d.Eventually("1=count live")
	require.Equal(t, []string{"2024.03.02"}, daysIn(t, d.db))
	d.Match("1#25", "stored[D+1;`trade]`n")
}

func TestRDBKeepsItsRowsWhenASaveFailsAndGoesOnWhenEodDoes(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1)
	d.putHours(d.quotes, 2)
	d.broker.ProduceRecords(&kgo.Record{Topic: d.quotes, Timestamp: firstDay, Value: []byte(poison)})
	d.Do("start[both;`to`eod!(D;{'\"no hdb\"})]")
	d.awaitHold()
	require.Empty(t, daysIn(t, d.db), "a held topic keeps its day open")
	obstacle := filepath.Join(d.db, "2024.03.01")
	require.NoError(t, os.Mkdir(obstacle, 0o755))
	d.Do(".kafka.skip[h;Q]")
	d.Eventually("`save in errs`code")
	require.Contains(t, d.MustEval("last errs`error"), "never overwritten")
	d.Match("1 2", "trade[`n],quote`n")
	require.NoError(t, os.Remove(obstacle))
	d.Do(".kafka.resume[h;T]")
	d.Match("(1#1;1#2;`decode`save`target;1#D)", "(stored[D;`trade]`n;stored[D;`quote]`n;errs`code;live)")
	require.Contains(t, d.MustEval("last errs`error"), "no hdb")
}

func TestRDBKeepsInferredColumnsFromDayToDay(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1)
	d.Do("start[(1#T)!1#`fresh;upTo D]")
	d.Eventually("1=count live")
	d.broker.ProduceRecords(&kgo.Record{Topic: d.topic, Timestamp: firstDay.Add(2 * wholeDay), Value: []byte(`{"n":1.5}`)})
	d.Do("delete fresh from `.", "start[(1#T)!1#`fresh;upTo D+2]")
	d.awaitHold()
	d.Match("(type each flip stored[D;`fresh];1#`decode)", "(type each flip stored[D+1;`fresh];errs`code)")
}

func TestRDBSavesRoutedTablesByTheirOwnPartedColumns(t *testing.T) {
	d := openRDB(t)
	for n, sym := range []string{"a", "b", "b", "c"} {
		d.broker.ProduceRecords(tick(d.topic, firstDay.Add(time.Duration(9-n)*time.Hour), sym, n))
	}
	d.Do("start[(1#T)!enlist(`a`b`c!`trade`quote`trade;" + opt("route", "`sym") + ");`to`parted!(D;(1#`quote)!1#`n)]")
	d.Eventually("1=count live")
	d.Match("(0 3;1 2)", "(stored[D;`trade]`n;stored[D;`quote]`n)")
}

func TestRDBHasItsFolderToItself(t *testing.T) {
	d := openRDB(t)
	other := qsession.Start(t)
	other.Do(append(rdbPrelude(d.db), "h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(d.broker.Addr(), "")+")", "one:(1#`"+d.topic+")!1#`trade")...)
	const today = "start[one;(1#`from)!1#.z.d+1]"
	d.Do(today)
	other.Signals(today, "another .kafka.rdb")
	d.Do(".kafka.unsub[h;T]")
	other.Do(today)
	d.Signals(today, "another .kafka.rdb")
	other.Do(".kafka.hclose h")
	d.Do(today)
}

func TestRDBRefusesWhatItCannotKeep(t *testing.T) {
	d := openRDB(t)
	require.NoError(t, os.MkdirAll(filepath.Join(d.db, "2024.03.01", "trade"), 0o755))
	d.Do("keyed:1!trade", "full:([] n:1 2)", "later:(1#`from)!1#D+1")
	for call, want := range map[string]string{
		"start[one;upTo D]":                                   "never overwritten",
		"start[one;upTo D-1]":                                 "before from",
		"start[one;upTo 1]":                                   "to must be a date",
		"start[one;(1#`form)!1#D]":                            "no option form",
		"start[one;(1#`parted)!1#`ex]":                        "no column ex",
		"start[one;(1#`rollover)!1#49:00]":                    "rollover",
		"start[one;`from`parted!(D+1;(1#`trad)!1#`n)]":        "names trad",
		"start[one;`from`grace!(D+1;-1)]":                     "grace",
		".kafka.rdb[h;one;later]":                             "needs the option db",
		"start[`trade;later]":                                 "dictionary of topics",
		"start[(1#T)!1#`keyed;later]":                         "is keyed",
		"start[(1#T)!1#`full;later]":                          "has rows",
		"start[(1#T)!1#`.a.b;later]":                          "table named",
		"start[(1#T)!enlist{x};later]":                        "function",
		"start[(1#`$\"^t\")!1#`trade;later]":                  "pattern",
		"start[(1#T)!enlist(`trade;(1#`start)!1#`end);later]": "option start",
	} {
		d.Signals(call, want)
		d.Match("0", "count .kafka.subs h")
	}
}

func TestRDBStartsAtTheOpenDayByDefault(t *testing.T) {
	d := openRDB(t)
	d.broker.ProduceRecords(tick(d.topic, time.Now().Add(-13*time.Hour), "a", 0), tick(d.topic, time.Now().Add(-11*time.Hour), "a", 1))
	d.Do("now:.z.p", "start[one;`from`rollover!(0Nd;0D12:00:00+now-`timestamp$`date$now)]")
	d.Eventually("live~1#`date$now")
	d.Match("(1#1;0)", "(trade`n;count ended)")
}

func TestRDBSavesEachTypeAndSortsNullsFirst(t *testing.T) {
	for _, parted := range []string{"sym", "px", "flag", "text", "day"} {
		t.Run(parted, func(t *testing.T) {
			d := openRDB(t)
			d.Do("sent:([] time:(`timestamp$D)+til 4; sym:`b`a``a; px:2 1 0n 1f; flag:1000b; text:(\"bb\";\"ab\";\"\";\"ab\"); day:D+2 1 0N 1; id:4#0Ng; at:4#10:00)",
				"trade:0#sent", ".kafka.append[h;(T;"+opt("timecol", "`time")+");sent]", ".kafka.flush[h;60000]",
				"start[one;`to`parted!(D;`"+parted+")]")
			d.Eventually("1=count live")
			order := "2 1 3 0"
			if parted == "flag" {
				order = "1 2 3 0"
			}
			d.Match("sent "+order, "stored[D;`trade]")
		})
	}
}

func TestRDBRefusesANewPartitionThatRetentionHasCut(t *testing.T) {
	d := openRDB(t)
	d.putHours(d.topic, 1)
	d.Do("start[one;upTo D]")
	d.Eventually("1=count live")
	d.broker.AddPartitions(d.topic, 2)
	for n := range 2 {
		record := tick(d.topic, firstDay.Add(wholeDay), "a", n)
		record.Partition = 1
		d.broker.ProduceWith([]*kgo.Record{record})
	}
	d.broker.DeleteBefore(d.topic, 1, 1)
	d.Signals("start[one;upTo D+1]", "partial set to 2024.03.02")
	d.Do("start[one;`to`partial!D+1 1]")
	d.Eventually("2=count live")
	d.Match("1#1", "stored[D+1;`trade]`n")
}
