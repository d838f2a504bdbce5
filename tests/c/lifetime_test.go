package c_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCloseAndExitCommitExactlyWhatTargetsAccepted(t *testing.T) {
	lastWords := []string{"last words"}
	for scenario, want := range map[string]struct {
		committed int64
		published []string
	}{
		"close_inside_target":         {1, lastWords},
		"close_inside_failing_target": {0, nil},
		"close_from_another_thread":   {1, lastWords},
		"calls_inside_target":         {1, []string{`{"n":9}`}},
		"exit_while_open":             {3, lastWords},
		"exit_inside_target":          {1, nil},
	} {
		t.Run(scenario, func(t *testing.T) {
			s := newScene(t, threeRows...)
			s.play("lifetime", scenario)
			s.wantCommitted(want.committed)
			require.ElementsMatch(t, want.published, s.Values(s.other))
		})
	}
}

func TestCloseEndsTheWaitOfADispatch(t *testing.T) {
	sceneWithNoBroker(t).play("lifetime", "close_ends_a_wait")
}

func TestExitTellsStderrWhatWasNotDelivered(t *testing.T) {
	require.Regexp(t, `(?m)^kafka \w+: .*1 message`, sceneWithNoBroker(t).play("lifetime", "exit_with_undelivered"))
}
