package sub

import (
	"fmt"
	"slices"
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// discovery keeps up with the topics that subscriptions name or match, and their partitions.
type discovery struct {
	task
	next time.Time
}

func (d *discovery) hurry() { d.next = time.Time{} }

func (s *Subscriber) discover() {
	d := &s.discovery
	if len(s.subs) == 0 || !s.hasCome(d.next) || !s.isDue(&d.task) {
		return
	}
	d.next = time.Now().Add(s.config.Refresh)
	specs := make([]*spec, len(s.subs))
	for i, sub := range s.subs {
		specs[i] = sub.spec
	}
	request := func(deadline time.Time) ([]kafka.Topic, error) { return describeTopicsOf(s.cluster(), specs, deadline) }
	startTask(s, &d.task, request, func(topics []kafka.Topic, err error) {
		if err != nil {
			d.hurry()
			s.notifyNowAndThen(kafka.CodeLibrary, kafka.Nowhere, fmt.Errorf("finding the topics' partitions: %w", err))
			return
		}
		for _, topic := range topics {
			s.noteTopic(topic)
		}
		for _, sub := range s.subs {
			sub.discovered = sub.discovered || slices.ContainsFunc(specs, func(asked *spec) bool { return asked.Topic == sub.Topic })
		}
	})
}

func describeTopicsOf(cluster kafka.Cluster, specs []*spec, deadline time.Time) (topics []kafka.Topic, err error) {
	var all, names []string
	if slices.ContainsFunc(specs, func(spec *spec) bool { return spec.pattern != nil }) {
		all, err = cluster.TopicNames(deadline)
		if err != nil {
			return nil, err
		}
	}
	for _, spec := range specs {
		if spec.pattern == nil {
			names = append(names, spec.Topic)
			continue
		}
		for _, name := range all {
			if spec.takes(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return cluster.Describe(slices.Compact(names), deadline)
}

// noteTopic keeps the partitions of a topic that has gone, so that what was fetched is still delivered.
func (s *Subscriber) noteTopic(topic kafka.Topic) {
	st := s.stream(topic.Name)
	if topic.Err != nil {
		st.described.Err = topic.Err
		s.discovery.next = time.Now().Add(min(s.config.Refresh, time.Second))
		// The group's own client reports a topic that it cannot subscribe to.
		if st.sub != nil && st.sub.source != fromGroup {
			s.notifyNowAndThen(kafka.CodeLibrary, inTopic(topic.Name), topic.Err)
		}
		return
	}
	changed := st.described.ID != topic.ID
	st.described = topic
	for _, name := range topic.Partitions() {
		st.partition(name.ID)
	}
	if changed {
		s.whenIdle(func() { s.forgetVanishedPartitions(st) })
	}
}

// forgetVanishedPartitions gives the gap of each partition that a topic no longer
// has since it was created again. Nothing will fetch them, so no feed would.
func (s *Subscriber) forgetVanishedPartitions(st *stream) {
	positions := kafka.Cursors{}
	if st.sub != nil {
		positions = st.sub.checkpointOf(st.topic)
	}
	for _, p := range st.partitions {
		if p.next != kafka.NoCursor {
			positions[p.Partition] = p.next
		}
	}
	for _, name := range positions.Partitions() {
		if int(name.ID) >= len(st.described.Replicas) && !positions[name].SameLog(kafka.Cursor{TopicID: st.described.ID}) {
			p := st.partition(name.ID)
			p.next = positions[name]
			st.rewind()
			s.applyGap(p, kafka.RecreatedGap(name, st.described.ID))
		}
	}
}
