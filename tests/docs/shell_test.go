package docs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

// shell is one bash in the root of the checkout, so variables and jobs last from step to step.
type shell struct {
	t        *testing.T
	keyboard io.Writer
	statuses *os.File
	lines    *bufio.Reader
	dir      string
	steps    int
}

// startShell runs bash. The end of the test kills it, with its jobs.
func startShell(t *testing.T) *shell {
	statuses, stdout, err := os.Pipe()
	require.NoError(t, err)
	defer stdout.Close()
	s := &shell{t: t, statuses: statuses, lines: bufio.NewReader(statuses), dir: t.TempDir()}
	cmd := exec.Command("bash")
	cmd.Dir, cmd.Stdout, cmd.SysProcAttr = qsession.Root(), stdout, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "QKAFKA_LIB=", "HOME="+s.dir)
	s.keyboard, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait() // it was killed
		_ = statuses.Close()
	})
	s.run(`trap 'status=$?' ERR; q() { exec env "${Q:-q}" "$@"; }`)
	return s
}

// run enters commands, none of which may fail.
func (s *shell) run(commands string) {
	s.t.Helper()
	s.steps++
	_, err := fmt.Fprintf(s.keyboard, "status=0; {\n%s\n} </dev/null >%q 2>%q; echo $status\n", commands, s.file("out"), s.file("err"))
	require.NoError(s.t, err)
	require.NoError(s.t, s.statuses.SetReadDeadline(time.Now().Add(qsession.Patience)))
	status, err := s.lines.ReadString('\n')
	require.NoError(s.t, err, commands)
	require.Equal(s.t, "0", strings.TrimSpace(status), "%s\n%s", commands, s.printed("err"))
}

func (s *shell) file(stream string) string {
	return filepath.Join(s.dir, fmt.Sprint(s.steps, ".", stream))
}

// printed is what the last step, or a job that it started, has written to "out" or "err".
func (s *shell) printed(stream string) string {
	text, err := os.ReadFile(s.file(stream))
	require.NoError(s.t, err)
	return string(text)
}
