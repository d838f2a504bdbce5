package c_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyATransactionThatSucceedsIsPublishedAndCommitted(t *testing.T) {
	t.Parallel()
	for scenario, committed := range map[string]int64{"transact": 2, "pipeline": 3} {
		t.Run(scenario, func(t *testing.T) {
			s := newScene(t, threeRows...)
			s.play("transaction", scenario)
			// Kafka writes a transaction's markers after it has answered the commit.
			require.Eventually(t, func() bool {
				return s.Committed(s.group, s.topic)[0] == committed && slices.Equal(s.Values(s.other), []string{"yes"})
			}, 30*time.Second, 20*time.Millisecond)
		})
	}
}
