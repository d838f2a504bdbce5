package devbroker

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxPartitions keeps a mistyped count from exhausting memory.
const maxPartitions = 10_000

// The length is checked apart, since a count in the pattern would take half a millisecond to compile at every start.
var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// Topic is a topic that the broker starts with.
type Topic struct {
	Name       string
	Partitions int
}

// ParseTopic reads "name:partitions", or a bare name for one partition.
func ParseTopic(spec string) (Topic, error) {
	name, count, hasCount := strings.Cut(spec, ":")
	topic := Topic{Name: name, Partitions: 1}
	if hasCount {
		var err error
		topic.Partitions, err = strconv.Atoi(count)
		if err != nil {
			return Topic{}, fmt.Errorf("topic %q: want name:partitions, such as trades:4", spec)
		}
	}
	return topic, topic.check()
}

func (t Topic) check() error {
	if !legalName.MatchString(t.Name) || len(t.Name) > 249 || t.Name == "." || t.Name == ".." {
		return fmt.Errorf("topic %q: want a name of 1 to 249 letters, digits, '.', '_' or '-'", t.Name)
	}
	if t.Partitions < 1 || t.Partitions > maxPartitions {
		return fmt.Errorf("topic %q: want 1 to %d partitions, got %d", t.Name, maxPartitions, t.Partitions)
	}
	return nil
}
