package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// addBoundFlags returns a function that puts in a read's options which messages to take.
func addBoundFlags(cmd *cobra.Command) func(*option.Set) error {
	flags := cmd.Flags()
	partitions := flags.StringP(option.Partition.Name, "p", "", option.Partition.Help)
	offsets := flags.StringArrayP(option.Offset.Name, "o", nil, option.Offset.Help)
	flags.String(option.Since.Name, "", option.Since.Help)
	flags.String(option.Until.Name, "", option.Until.Help)
	flags.String(option.Lateness.Name, "", option.Lateness.Help)
	flags.String(option.Order.Name, option.Order.Default, option.Order.Help)
	flags.Int64(option.Tail.Name, 0, option.Tail.Help)
	flags.Int64P(option.Limit.Name, "c", 0, option.Limit.Help)
	return func(set *option.Set) error {
		now := time.Now()
		for _, name := range []string{option.Since.Name, option.Until.Name} {
			if flag := flags.Lookup(name); flag.Changed {
				set.Put(name, numberOrText(fullTime(flag.Value.String(), now)))
			}
		}
		for _, name := range []string{option.Lateness.Name, option.Order.Name, option.Tail.Name, option.Limit.Name} {
			if flag := flags.Lookup(name); flag.Changed {
				set.Put(name, numberOrText(flag.Value.String()))
			}
		}
		for _, where := range *offsets {
			name, value, ok := offsetOption(where)
			if !ok {
				return fmt.Errorf("--offset %s: want FROM, FROM-TO, -N, beginning, end, s@MS or e@MS, with FROM not above TO", where)
			}
			if set.Has(name) {
				return fmt.Errorf("--offset %s: %s is already given", where, name)
			}
			set.Put(name, value)
		}
		if !flags.Changed(option.Partition.Name) {
			return nil
		}
		ids, err := partitionList(*partitions)
		set.Apply(option.Partition.IsValue(ids))
		return err
	}
}

// offsetOption returns the read option that one of kcat's forms of -o stands for.
func offsetOption(where string) (name string, value table.Value, ok bool) {
	long := func(n int64) table.Value { return table.IntAtom(table.Long, n) }
	switch {
	case where == "beginning":
		return offsetOption("0")
	case where == "end":
		return option.Tail.Name, long(0), true
	case strings.HasPrefix(where, "-"):
		n, ok := naturalNumber(where[1:])
		return option.Tail.Name, long(n), ok
	case strings.HasPrefix(where, "s@"):
		millis, ok := naturalNumber(where[2:])
		return option.Since.Name, timeOfMillis(millis), ok
	case strings.HasPrefix(where, "e@"):
		// kcat stops before this time, and until includes its own.
		millis, ok := naturalNumber(where[2:])
		return option.Until.Name, timeOfMillis(millis - 1), ok
	}
	if from, ok := naturalNumber(where); ok {
		return option.Offset.Name, table.Of(long(from), long(table.Long.Null())), true
	}
	from, to, ok := numberRange(where)
	return option.Offset.Name, table.Of(long(from), long(to)), ok
}

func timeOfMillis(millis int64) table.Value {
	return table.String(time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
}

func partitionList(list string) (*table.Vector, error) {
	const maxPartitions = 1 << 20
	ids := table.NewVector(table.Long)
	for item := range strings.SplitSeq(list, ",") {
		from, to, ok := numberRange(item)
		if !ok || to >= maxPartitions {
			return nil, fmt.Errorf("--partition %s: want partitions and ranges of them, such as 0,2,5-7", list)
		}
		for id := from; id <= to; id++ {
			ids.AppendInt(id)
		}
	}
	return ids, nil
}

// numberRange reads N or FROM-TO.
func numberRange(text string) (from, to int64, ok bool) {
	first, last, ranged := strings.Cut(text, "-")
	if !ranged {
		last = first
	}
	from, fromOK := naturalNumber(first)
	to, toOK := naturalNumber(last)
	return from, to, fromOK && toOK && from <= to
}

func naturalNumber(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err == nil
}
