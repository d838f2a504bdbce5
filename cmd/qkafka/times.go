package main

import (
	"strings"
	"time"

	"github.com/qkafka/qkafka/internal/option"
)

// fullTime writes out the short forms of a time: 09:30 is today in UTC, the zone in
// which times are printed, and -15m is so long before now. Other text is left as it is.
func fullTime(text string, now time.Time) string {
	now = now.UTC()
	if span, isAgo := strings.CutPrefix(text, "-"); isAgo {
		if ago, ok := option.ParseSpan(span); ok {
			return now.Add(-ago).Format(time.RFC3339Nano)
		}
	}
	for _, layout := range []string{"15:04", "15:04:05", "15:04Z07:00", "15:04:05Z07:00"} {
		if clock, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			year, month, day := now.In(clock.Location()).Date()
			return clock.AddDate(year, int(month)-1, day-1).Format(time.RFC3339Nano)
		}
	}
	return text
}
