package command_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelpGroupsEveryFlagAndShowsItsDefault(t *testing.T) {
	flagName := regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[\w-]+)`)
	for command, wanted := range map[string][]string{
		"ingest": {"Writing to kdb+: --function", "(default 5m)", "(default 268435456, or 256 MiB)", "(default 1h, or 10m for Parquet)", `(default "json")`},
		"read":   {"Choosing messages: -p, --partition", `(default "partition")`, `(default "json")`},
		"meta":   {"Decoding messages: --decode", "(default 1000)"},
		"pub":    {"Reading CSV: --delimiter", `(default "json")`},
	} {
		t.Run(command, func(t *testing.T) {
			help := run(t, "", nil, command, "--help")
			require.Equal(t, outcome{Stdout: help.Stdout}, help)
			words := strings.Join(strings.Fields(help.Stdout), " ")
			for _, want := range wanted {
				assert.Contains(t, words, want)
			}
			assert.NotContains(t, words, "(default -1)")
			_, others, _ := strings.Cut(help.Stdout, "Other flags:\n")
			var ungrouped []string
			for _, match := range flagName.FindAllStringSubmatch(others, -1) {
				ungrouped = append(ungrouped, match[1])
			}
			assert.Equal(t, []string{"--config", "--help"}, ungrouped)
		})
	}
}
