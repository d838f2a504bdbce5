package q_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// unrulyTicks returns ticks numbered from 0 over some days. A few are stamped a day
// late, an hour early, years ago, or ahead of the clock.
func unrulyTicks(random *rand.Rand, topic string, partitions, days, count int) (ticks []*kgo.Record) {
	span := time.Duration(days)*wholeDay - 2*time.Hour
	for n := range count {
		stamp := firstDay.Add(span / time.Duration(count) * time.Duration(n))
		switch kind := random.IntN(50); {
		case n < partitions: // each partition starts inside the first day
		case kind == 0:
			stamp = stamp.Add(-wholeDay)
		case kind == 1:
			stamp = stamp.Add(time.Hour)
		case kind == 2:
			stamp = stamp.AddDate(-20, 0, 0)
		case kind == 3:
			stamp = time.Now().Add(50 * time.Minute)
		}
		record := tick(topic, stamp, fmt.Sprint("s", random.IntN(n+1)), n)
		record.Partition = int32(n % partitions)
		ticks = append(ticks, record)
	}
	return ticks
}

func TestRDBKilledTwentyTimesHasEachMessageInOneDay(t *testing.T) {
	t.Parallel()
	const kills, days, count, partitions = 20, 30, 9000, 2
	b, db, random := broker.Start(t), t.TempDir(), rand.New(rand.NewPCG(3, 4))
	trades, quotes := b.Topic(partitions, "retention.ms=-1"), b.Topic(partitions, "retention.ms=-1")
	for _, topic := range []string{trades, quotes} {
		b.ProduceRecords(unrulyTicks(random, topic, partitions, days, count)...)
	}
	start := func(last int) *qsession.Session {
		q := qsession.Start(t)
		q.Do(append(rdbPrelude(db), "h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(b.Addr(), "")+")",
			".kafka.errcb:{[h;code;reason] if[not code=`clock;-2\"fault \",reason`error]}")...)
		q.Type(fmt.Sprintf("start[`%s`%s!`trade`quote;(1#`to)!1#D+%d];-2\"started\"", trades, quotes, last))
		q.AwaitStderr("started")
		return q
	}
	staged, duringSaves := filepath.Join(db, ".kafka$", "day"), 0
	stagedSince := func(moment time.Time) bool {
		info, err := os.Stat(staged)
		return err == nil && info.ModTime().After(moment)
	}
	for kill := range kills {
		// A run saves two days at most, so that the later ones have work left.
		began, saved := time.Now(), len(daysIn(t, db))
		last := min(saved+1, days-kills+kill-1)
		q := start(last)
		// The kills follow, in turn, the start, the beginning of a save and the end of one.
		require.Eventually(t, func() bool {
			return kill%3 == 0 || kill%3 == 1 && stagedSince(began) || len(daysIn(t, db)) > min(saved, last)
		}, qsession.Patience, 200*time.Microsecond)
		<-time.After(time.Duration(random.IntN([]int{30_000, 4000, 30_000}[kill%3])) * time.Microsecond) // the random moment
		q.Signal(os.Kill)
		q.Wait()
		require.NotContains(t, q.Stderr(), "fault")
		if stagedSince(began) {
			duringSaves++
		}
	}
	t.Logf("%d kills were during a save, and %d days were saved before the last run", duringSaves, len(daysIn(t, db)))
	require.Positive(t, duringSaves)

	q := start(days - 1)
	q.Eventually("0<count live")
	require.Len(t, daysIn(t, db), days)
	q.Do("isSorted:{[t] step:deltas(asc distinct t`sym)?t`sym; all 1_(step>0)or(step=0)and t[`time]>=prev t`time}")
	for name, topic := range map[string]string{"trade": trades, "quote": quotes} {
		q.Do(fmt.Sprintf("saved:stored[;`%s] each D+til %d", name, days), "rows:raze saved", "sent:.kafka.read[h;(`"+topic+";"+opt("template", "trade")+")]")
		q.Match(fmt.Sprintf("(%d;1b;1b)", count), "(count rows;all isSorted each saved;all 100<count each saved)")
		q.Match("cols[trade]#sent", "rows rows[`n]?sent`n")
	}
}
