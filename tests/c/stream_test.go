package c_test

import "testing"

func TestReadStream(t *testing.T) {
	for scenario, values := range map[string][]string{
		"other_threads_read_to_the_end_at_the_call": threeRows,
		"rows_outlive_the_stream_and_the_alias":     threeRows,
		"close_fails_an_open_stream":                threeRows,
		"key_filter_and_last_choose_rows":           threeRows,
		"bad_arguments":                             threeRows,
		"child_of_fork_is_refused":                  threeRows,
		"bad_message_fails_for_good":                oneBadRow,
		"rejects_go_to_rejectcb":                    oneBadRow,
	} {
		t.Run(scenario, func(t *testing.T) { newScene(t, values...).play("stream", scenario) })
	}
}
