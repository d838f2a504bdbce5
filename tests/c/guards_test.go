package c_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryCallRefusesAHandleThatIsNotOpen(t *testing.T) {
	sceneWithNoBroker(t).play("guards", "closed_handles")
}

func TestNullArgumentsAreNamed(t *testing.T) { sceneWithNoBroker(t).play("guards", "null_arguments") }

func TestWrongArgumentsAreNamedAndPublishNothing(t *testing.T) {
	s := newScene(t)
	s.play("guards", "wrong_arguments")
	require.Empty(t, s.Values(s.topic))
}

func TestForkedChildIsRefusedAndItsParentGoesOn(t *testing.T) {
	s := newScene(t)
	s.play("guards", "forked_child")
	require.Equal(t, []string{"before", "after"}, s.Values(s.topic))
}

func TestPublishToAnUnreachableBrokerTimesOut(t *testing.T) {
	sceneWithNoBroker(t).play("guards", "publish_times_out")
}

func TestLookupsAtAnUnreachableBrokerTimeOut(t *testing.T) {
	sceneWithNoBroker(t).play("guards", "lookups_time_out")
}
