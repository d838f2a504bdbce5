package main

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runAsCommand makes the test binary act as qkafka, so that tests meet its real
// signal handling and exit status.
const runAsCommand = "QKAFKA_TEST_RUN_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(runAsCommand) != "" {
		main()
		return
	}
	m.Run()
}

func qkafka(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), runAsCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestPrintsItsVersion(t *testing.T) {
	output, err := qkafka(t, "--version").Output()
	require.NoError(t, err)
	assert.Regexp(t, `^qkafka version \d+\.\d+\.\d+`, string(output))
}
