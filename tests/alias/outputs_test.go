package alias

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func TestOutputsHearWhatBecameOfEveryMessage(t *testing.T) {
	refuse := func(s *scene) { s.Fail(kmsg.Produce, kerr.TopicAuthorizationFailed) }
	for name, tc := range map[string]struct {
		fault          func(*scene)
		mode           pub.Mode
		value, options string
		failure        string
	}{
		"delivered":                {mode: pub.Queued},
		"refused by the broker":    {fault: refuse, mode: pub.Queued, failure: "authorization"},
		"dropped at close":         {fault: (*scene).Stop, mode: pub.Queued, failure: "close"},
		"no room, and caller told": {mode: pub.Queued, value: "x", options: `"wait":0`},
		"no room, and no caller":   {mode: pub.Detached, value: "x", options: `"wait":0`, failure: "no room"},
		"too large, and no caller": {mode: pub.Detached, value: strings.Repeat("x", 2<<20), failure: "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			h := s.host(cfg{"queue.buffering.max.messages": "2", "enable.idempotence": "false"})
			data := table.Of(table.String("a"), table.String("b"))
			if tc.value != "" {
				data.Append(table.String(tc.value))
			}
			if tc.fault != nil {
				tc.fault(s)
			}
			if tc.failure == "close" {
				h.SetTimeout(shortTimeout)
			}
			batch, err := pub.Bytes(s.topic, nil, data, option.From(parse(t, "{"+tc.options+"}")))
			require.NoError(t, err)
			batch.Outputs = kafka.NewOutputs(func() {})
			assert.Equal(t, tc.value != "", h.Publish(t.Context(), batch, tc.mode) != nil)
			_ = h.Close()
			pending, failure := batch.Outputs.State()
			assert.Zero(t, pending)
			if tc.failure == "" {
				assert.NoError(t, failure)
			} else {
				assert.ErrorContains(t, failure, tc.failure)
				assert.ErrorContains(t, failure, s.topic)
			}
		})
	}
}
