package kafka

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

// Stats is an object of librdkafka's statistics. Membership and fetching have
// separate clients, and the user gets one report that covers both.
type Stats map[string]any

// ParseStats reads statistics. librdkafka does not escape the names in them, so
// they may not be JSON, and then it returns nil.
func ParseStats(text string) Stats {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var stats Stats
	if decoder.Decode(&stats) != nil {
		return nil
	}
	return stats
}

func (s Stats) String() string {
	text, _ := json.MarshalIndent(s, "", "") // it holds only what JSON can
	return string(text)
}

func (s Stats) object(name string) Stats {
	object, _ := s[name].(map[string]any)
	return object
}

// SetCommitted writes a partition's committed offset, and the lag that follows from it.
func (s Stats) SetCommitted(p Partition, offset int64) {
	figures := s.object("topics").object(p.Topic).object("partitions").object(strconv.Itoa(int(p.ID)))
	end, err := strconv.ParseInt(fmt.Sprint(figures["ls_offset"]), 10, 64)
	if err != nil || offset == NoOffset {
		return
	}
	figures["committed_offset"], figures["commited_offset"] = offset, offset //nolint:misspell // librdkafka has both
	if end >= offset {
		figures["consumer_lag"] = end - offset
	}
}

// FetchFigures is what a fetcher knows of one partition. An offset that it does not know is noFigure.
type FetchFigures struct {
	Active         bool
	Broker, Leader int32
	// Next is the offset to fetch next, and Given is one past the last message given to the caller.
	Next, Given       int64
	Low, High, Stable int64
	Messages, Bytes   int64
}

// noFigure is how librdkafka writes an offset that it does not know.
const noFigure = -1001

// NewFetchFigures returns the figures of a partition that has not been fetched.
func NewFetchFigures() *FetchFigures {
	return &FetchFigures{Broker: -1, Leader: -1, Next: noFigure, Given: noFigure, Low: noFigure, High: noFigure, Stable: noFigure}
}

// SetFetchFigures writes the figures as librdkafka would have, had it fetched the partitions.
func (s Stats) SetFetchFigures(partitions map[Partition]*FetchFigures) {
	topics := map[string]any{}
	s["topics"] = topics
	var messages, bytes int64
	for p, f := range partitions {
		if topics[p.Topic] == nil {
			topics[p.Topic] = map[string]any{"topic": p.Topic, "partitions": map[string]any{}}
		}
		state := "none"
		if f.Active {
			state = "active"
		}
		s.object("topics").object(p.Topic).object("partitions")[strconv.Itoa(int(p.ID))] = map[string]any{
			"partition": p.ID, "broker": f.Broker, "leader": f.Leader, "desired": f.Active, "unknown": false, "fetch_state": state,
			"next_offset": f.Next, "app_offset": f.Given, "stored_offset": noFigure,
			"committed_offset": noFigure, "commited_offset": noFigure, //nolint:misspell // librdkafka has both
			"lo_offset": f.Low, "hi_offset": f.High, "ls_offset": f.Stable, "consumer_lag": -1, "consumer_lag_stored": -1,
			"rxmsgs": f.Messages, "rxbytes": f.Bytes, "msgs": f.Messages,
		}
		messages += f.Messages
		bytes += f.Bytes
	}
	s["rxmsgs"], s["rxmsg_bytes"] = messages, bytes
}
