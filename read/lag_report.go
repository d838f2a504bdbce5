package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// commits is a Group whose offsets have been fetched already.
type commits kafka.Cursors

func (c commits) Committed([]kafka.Partition, time.Time) (kafka.Cursors, error) {
	return kafka.Cursors(c), nil
}

// LagOfAll is Lag for every group, with a column group first. It has the topics that each group has
// committed to, among those given if there are any. A group that is hidden from us has a row of nulls.
func LagOfAll(cluster kafka.Cluster, topics []string, timeout time.Duration) (*table.Table, error) {
	deadline := func() time.Time { return time.Now().Add(timeout) }
	existing, err := partitionsOfAll(cluster, topics, deadline())
	if err != nil {
		return nil, err
	}
	groups, err := cluster.GroupNames(deadline())
	if err != nil {
		return nil, err
	}
	names, all := table.NewVector(table.Symbol), table.New("sijjjj", "topic", "partition", "committed", "low", "high", "lag")
	for _, group := range groups {
		committed, err := cluster.GroupOffsets(group, deadline())
		if errors.Is(err, kafka.ErrGroupHidden) {
			null := table.Long.Null()
			all.AppendRow("", table.Int.Null(), null, null, null, null)
		} else if err != nil {
			return nil, fmt.Errorf("group %s: %w", group, err)
		}
		var used []string
		for _, p := range existing {
			if committed.Of(p) != kafka.NoCursor {
				used = append(used, p.Topic)
			}
		}
		if len(used) > 0 {
			rows, err := Lag(cluster, commits(committed), used, deadline())
			if err != nil {
				return nil, fmt.Errorf("group %s: %w", group, err)
			}
			all.AppendRange(rows, 0, rows.Len())
		}
		for names.Len() < all.Len() {
			names.AppendText([]byte(group))
		}
	}
	return &table.Table{Names: slices.Insert(all.Names, 0, "group"), Columns: slices.Insert(all.Columns, 0, names)}, nil
}

// AddSeconds adds the column seconds to a table of lags: the age of the first message that is
// waiting. It is 0 if none is, and null if that message has no time or cannot be fetched.
func AddSeconds(ctx context.Context, lags *table.Table, fetcher kafka.Fetcher, timeout time.Duration) {
	const maxFeeds = 32
	topics, ids, lows, highs, counts := lags.Column("topic"), lags.Column("partition"), lags.Column("low"), lags.Column("high"), lags.Column("lag")
	seconds, rowsOf := make([]int64, lags.Len()), map[kafka.Partition][]int{}
	for i := range seconds {
		seconds[i] = table.Long.Null()
		if counts.Int(i) >= 0 {
			p := kafka.Partition{Topic: string(topics.Bytes(i)), ID: int32(ids.Int(i))}
			rowsOf[p] = append(rowsOf[p], i)
		}
	}
	var feeds sync.WaitGroup
	slots := make(chan struct{}, maxFeeds)
	for p, rows := range rowsOf { // a partition can be in only one feed at a time
		slots <- struct{}{}
		feeds.Go(func() {
			defer func() { <-slots }()
			for _, i := range rows {
				waiting := kafka.Range{From: kafka.Cursor{Offset: max(highs.Int(i)-counts.Int(i), lows.Int(i))}, End: highs.Int(i)}
				seconds[i] = ageOfFirst(ctx, fetcher, p, waiting, timeout)
			}
		})
	}
	feeds.Wait()
	column := table.NewVector(table.Long)
	for _, age := range seconds {
		column.AppendInt(age)
	}
	lags.Names, lags.Columns = append(lags.Names, "seconds"), append(lags.Columns, column)
}

func ageOfFirst(ctx context.Context, fetcher kafka.Fetcher, p kafka.Partition, r kafka.Range, timeout time.Duration) int64 {
	age := table.Long.Null()
	err := kafka.EachRun(ctx, fetcher, p, r, timeout, func(run *kafka.Run) error {
		if run.Kind == kafka.Trouble {
			return run.Err // such as no right to read, which must not cost a timeout for each row
		}
		if run.Kind != kafka.Messages {
			return nil
		}
		if at := run.List[0].Time; at >= 0 {
			age = max(time.Now().UnixMilli()-at, 0) / 1000
		}
		return io.EOF
	})
	if err == nil {
		return 0 // the offsets hold no message, as with a transaction's marker
	}
	return age
}
