package kafka

import (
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
	text, _ := figures["ls_offset"].(json.Number)
	end, err := text.Int64()
	if err != nil || offset == NoOffset {
		return
	}
	figures["committed_offset"], figures["commited_offset"] = offset, offset //nolint:misspell // librdkafka has both
	if end >= offset {
		figures["consumer_lag"] = end - offset
	}
}
