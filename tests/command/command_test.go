// Package command_test runs the built qkafka command as a user would.
package command_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("make", "-C", qsession.Root(), "build/qkafka").CombinedOutput()
})

// outcome is what a finished command left.
type outcome struct {
	Stdout, Stderr string
	Status         int
}

// start returns the command, not yet started. Of the QKAFKA_ variables it has
// only those in env. The end of the test kills it.
func start(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	output, err := build()
	require.NoError(t, err, "%s", output)
	ctx, cancel := context.WithTimeout(t.Context(), 2*qsession.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(qsession.Root(), "build", "qkafka"), args...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "QKAFKA_") })
	cmd.Env = slices.Concat(inherited, env)
	return cmd
}

// run runs the command to its end.
func run(t *testing.T, stdin string, env []string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := start(t, env, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
