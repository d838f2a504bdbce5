package alias

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/sub"
)

func TestAFilterThatDoesNotFitHoldsItsTopic(t *testing.T) {
	for name, c := range map[string]struct {
		wrong, says, mended string
		want                []int64
	}{
		"a typo":        {`{"filter":{"smy":"A"}}`, "no message has had a column smy", `{"filter":{"sym":"A"}}`, []int64{1}},
		"a rare column": {`{"filter":{"rare":"x"}}`, "`types`", `{"filter":{"rare":"x"},"types":{"rare":"s"}}`, []int64{3}},
		"another type":  {`{"filter":{"code":"x"}}`, "`types`", `{"filter":{"code":"x"},"types":{"code":"s"}}`, []int64{3}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.Produce(s.topic, 0, `{"n":1,"sym":"A","code":7}`, `{"n":2,"sym":"B","code":8}`)
			h := s.host()
			h.subscribe(s.topic, c.wrong)
			assert.Contains(t, h.awaitNotice(kafka.CodeSchema).Text, c.says)
			require.Equal(t, []int64{0}, longs(h.Subscriptions(), "passed"))

			g := h.subscribe(s.topic, c.mended)
			s.Produce(s.topic, 0, `{"n":3,"rare":"x","code":"x"}`)
			s.awaitCommittedWith(h, 3)
			assert.Equal(t, c.want, longs(g.rows(), "n"))
		})
	}
}

func TestTombstonesAndNullsDoNotHoldAFilteredTopic(t *testing.T) {
	s := newScene(t, 1)
	h := s.host()
	s.writeKeyed(keyedMessage{0, 0, "A", null})
	g := h.subscribe(s.topic, `{"filter":{"sym":"A"}}`)
	s.awaitCommittedWith(h, 1)
	s.Produce(s.topic, 0, `{"n":1,"sym":null}`)
	s.awaitCommittedWith(h, 2)
	s.Produce(s.topic, 0, `{"n":2,"sym":"A"}`)
	s.awaitCommittedWith(h, 3)
	assert.Equal(t, []int64{2}, longs(g.rows(), "n"))
	assert.Empty(t, h.Notices)
}

func TestAHeldBatchComesAgainToARouteWhoseFilterHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		all, own string
		want     []int64
	}{
		"its own":            {`{"route":"k","filter":{"n":[1,3]}}`, `{"filter":{"n":2}}`, []int64{2, 3}},
		"the subscription's": {`{"route":"k","filter":{"n":[2,3]}}`, `{}`, []int64{2, 3}},
		"neither":            {`{"route":"k","filter":{"n":[1,3]}}`, `{}`, []int64{3}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.Produce(s.topic, 0, `[{"k":"a","n":1},{"k":"a","n":2},{"k":"b","n":3}]`)
			h := s.host()
			subscribe := func(g *target, all, own string) {
				require.NoError(t, h.Subscribe(sub.Request{Topic: s.topic, Routed: true, Host: g, Options: parse(t, all),
					Targets: []sub.Target{{Route: "a", Options: parse(t, own)}, {Route: "b"}}}))
			}
			failSecondRoute := func(b *sub.Batch) error {
				h.Finish(b, 1, errTarget)
				return errTarget
			}
			subscribe(&target{host: h, run: failSecondRoute}, `{"route":"k","filter":{"n":[1,3]}}`, `{}`)
			h.awaitNotice(kafka.CodeTarget)

			g := &target{host: h}
			subscribe(g, c.all, c.own)
			s.awaitCommittedWith(h, 1)
			assert.Equal(t, c.want, longs(g.rows(), "n"))
		})
	}
}

func TestDeclaringARareColumnFreesARouteOfUndecodedMessages(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"k":"a"}`)
	h := s.host()
	g := &target{host: h}
	subscribe := func(options string) {
		require.NoError(t, h.Subscribe(sub.Request{Topic: s.topic, Routed: true, Host: g, Options: parse(t, options),
			Targets: []sub.Target{{Route: "a", Kind: sub.Raw}}}))
	}
	subscribe(`{"route":"k","filter":{"rare":1}}`)
	h.awaitNotice(kafka.CodeSchema)
	subscribe(`{"route":"k","filter":{"rare":1},"types":{"rare":"j"}}`)
	s.Produce(s.topic, 0, `{"k":"a","rare":1}`)
	s.awaitCommittedWith(h, 2)
	assert.Equal(t, []int64{1}, longs(g.rows(), "offset"))
}

func TestSkipRejectsTheMessageThatAFilterDoesNotFit(t *testing.T) {
	s := newScene(t, 1)
	s.Produce(s.topic, 0, `{"n":1}`)
	h := s.host()
	g := h.subscribe(s.topic, `{"filter":{"rare":1}}`)
	h.awaitNotice(kafka.CodeSchema)
	require.NoError(t, h.Skip(s.topic))
	s.Produce(s.topic, 0, `{"n":2,"rare":1}`)
	s.awaitCommittedWith(h, 2)
	assert.Equal(t, []int64{2}, longs(g.rows(), "n"))
	assert.Equal(t, []int64{1}, longs(h.Subscriptions(), "rejected"))
}
