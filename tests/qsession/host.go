// Package qsession gives a test a real q process with build/kafka.q loaded.
// Every method fails the test on an error, unless it returns one.
package qsession

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is the longest that anything here waits.
const Patience = 60 * time.Second

// Root is the checkout, which is q's working directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var build = sync.OnceValue(func() error {
	if output, err := exec.Command("make", "-C", Root()).CombinedOutput(); err != nil {
		return fmt.Errorf("make: %w\n%s", err, output)
	}
	return nil
})

const noQ = "*** NO q FOUND by $Q or PATH: THE q TESTS ARE SKIPPED ***"

var warnOfNoQ = sync.OnceFunc(func() { fmt.Fprintln(os.Stderr, noQ) })

// command prepares q with an up-to-date build/, or skips the test if there is no q.
func command(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("Q"), "q"))
	if err != nil {
		require.Empty(t, os.Getenv("Q"), "$Q cannot be run: %v", err)
		warnOfNoQ()
		t.Skip(noQ)
	}
	require.NoError(t, build())
	ctx, cancel := context.WithTimeout(context.Background(), 10*Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = Root(), time.Second
	cmd.Env = append(append(os.Environ(), "QKAFKA_LIB="), env...)
	return cmd
}

// Outcome is what a script left.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// RunFile runs a q file to its end, with no terminal and so no event loop.
func RunFile(t testing.TB, path string, args ...string) Outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := command(t, nil, append([]string{path}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the status tells
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// RunScript is RunFile on lines that follow the loading of kafka.q.
func RunScript(t testing.TB, lines ...string) Outcome {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script.q")
	require.NoError(t, os.WriteFile(path, []byte(loadLine+"\n"+strings.Join(lines, "\n")+"\n"), 0o600))
	return RunFile(t, path)
}

const loadLine = `system"l build/kafka.q"`
