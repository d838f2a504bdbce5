package direct

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/kafka"
)

// session is what a broker remembers of our fetches, so that each request and response
// need name only the partitions that changed. Its zero value has the next request name all.
type session struct {
	id, epoch int32
	entries   map[kafka.Partition]*sessionEntry
	// names has the topic of each id, as later responses give ids alone.
	names map[topicID]string
	// unanswered are the entries of the last request whose cursors have had no answer yet.
	unanswered []*sessionEntry
	// requests counts the requests described.
	requests uint64
}

// sessionEntry is what the broker was last told of a partition.
type sessionEntry struct {
	cursor      *cursor
	topicID     topicID
	offset      int64
	leaderEpoch int32
	// request is the last one that wanted it.
	request uint64
}

// describe has a request ask for the cursors. Unless keep is set, the broker is to keep no session.
func (s *session) describe(request *kmsg.FetchRequest, cursors []*cursor, keep bool) {
	if s.id == 0 || slices.ContainsFunc(cursors, s.hasOtherLog) {
		*s = session{id: s.id, entries: map[kafka.Partition]*sessionEntry{}, names: map[topicID]string{}}
	}
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	if !keep {
		request.SessionEpoch = -1
	}
	s.requests++
	s.unanswered = s.unanswered[:0]
	changed := slices.DeleteFunc(cursors, func(c *cursor) bool { return !s.want(c) })
	// A response is filled in the request's order, until it is full.
	slices.SortFunc(changed, func(a, b *cursor) int { return cmp.Or(cmp.Compare(a.served, b.served), a.Compare(b.Partition)) })
	for _, c := range changed {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != c.Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: c.Topic, TopicID: c.topicID})
		}
		p, t := kmsg.NewFetchRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		p.Partition, p.FetchOffset, p.CurrentLeaderEpoch, p.PartitionMaxBytes = c.ID, c.From.Offset, c.leaderEpoch, c.maxBytes()
		t.Partitions = append(t.Partitions, p)
	}
	s.forgetUnwanted(request)
}

func (s *session) hasOtherLog(c *cursor) bool {
	e := s.entries[c.Partition]
	return e != nil && e.topicID != c.topicID
}

// want puts a cursor in the session, and reports whether the broker must be told.
func (s *session) want(c *cursor) (changed bool) {
	e := s.entries[c.Partition]
	changed = e == nil || e.cursor != c || e.offset != c.From.Offset || e.leaderEpoch != c.leaderEpoch
	if changed {
		e = &sessionEntry{cursor: c, topicID: c.topicID, offset: c.From.Offset, leaderEpoch: c.leaderEpoch}
		s.entries[c.Partition], s.names[c.topicID] = e, c.Topic
	}
	e.request = s.requests
	if c.passed == kafka.NoOffset {
		s.unanswered = append(s.unanswered, e)
	}
	return changed
}

func (s *session) forgetUnwanted(request *kmsg.FetchRequest) {
	place := map[string]int{}
	for p, e := range s.entries {
		if e.request == s.requests {
			continue
		}
		delete(s.entries, p)
		if _, listed := place[p.Topic]; !listed {
			place[p.Topic] = len(request.ForgottenTopics)
			request.ForgottenTopics = append(request.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: p.Topic, TopicID: e.topicID})
		}
		forgotten := &request.ForgottenTopics[place[p.Topic]]
		forgotten.Partitions = append(forgotten.Partitions, p.ID)
	}
}

// find returns what was asked of a partition in a response, or nil.
func (s *session) find(t *kmsg.FetchResponseTopic, partition int32) *sessionEntry {
	return s.entries[kafka.Partition{Topic: cmp.Or(t.Topic, s.names[t.TopicID]), ID: partition}]
}

// advance follows a response. An id of 0 says that the broker keeps no session.
func (s *session) advance(response *kmsg.FetchResponse) {
	s.id, s.epoch = response.SessionID, s.epoch%math.MaxInt32+1
}

func isSessionError(err error) bool {
	return errors.Is(err, kerr.FetchSessionIDNotFound) || errors.Is(err, kerr.InvalidFetchSessionEpoch) || errors.Is(err, kerr.FetchSessionTopicIDError)
}
