package qsession

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Answers come on stderr, so that they keep their order with q's own errors.
const (
	endLine  = `-2 "\001end";`
	endMark  = "\x01end\n"
	giveLine = `.qsession.give:{-2 "\001is ",$[10h=type x;x;-3!x],"\002";}`
)

var (
	answer   = regexp.MustCompile(`(?s)\x01is (.*?)\x02\n`)
	signaled = regexp.MustCompile(`(?m)^'(.*)$`)
	// An error inside a lambda shows a frame above 0, and leaves q in its debugger.
	suspended = regexp.MustCompile(`(?m)^'.*\n +\[[1-9]`)
)

// Session is a q that sits at its prompt between calls, so its event loop runs.
// Text is typed at top level, as one line.
type Session struct {
	t        testing.TB
	process  *os.Process
	keyboard *os.File
	stderr   transcript
	exited   chan struct{}
	status   int
}

// Start runs q, with env added to its environment, and loads kafka.q. The end of
// the test kills it.
func Start(t testing.TB, env ...string) *Session {
	t.Helper()
	cmd := command(t, append([]string{"HOME=" + t.TempDir()}, env...)) // q keeps its history there
	keyboard, device, err := openTerminal()
	require.NoError(t, err)
	defer device.Close()
	s, prompted := &Session{t: t, keyboard: keyboard, exited: make(chan struct{})}, make(firstPrompt)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, prompted, &s.stderr
	require.NoError(t, cmd.Start())
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // the status tells
		s.status = cmd.ProcessState.ExitCode()
		close(s.exited)
	}()
	t.Cleanup(func() {
		_ = s.process.Kill()
		<-s.exited
		_ = keyboard.Close()
		if t.Failed() {
			t.Logf("q's stderr:\n%s", s.Stderr())
		}
	})
	select {
	case <-prompted:
	case <-s.exited:
		require.FailNow(t, "q exited before its prompt")
	case <-time.After(Patience):
		require.FailNow(t, "q gave no prompt")
	}
	s.Do(`system"c 2000 2000"`, giveLine, loadLine)
	return s
}

// Type enters a line and does not wait for it.
func (s *Session) Type(line string) {
	s.t.Helper()
	_, err := s.keyboard.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "\t", ""), "\n", " ") + "\n")
	require.NoError(s.t, err)
}

// Begin enters an expression, and returns a function that waits for Eval's result.
func (s *Session) Begin(expression string) func() (string, error) {
	s.t.Helper()
	return s.enter(".qsession.give[" + expression + "]")
}

func (s *Session) enter(line string) func() (string, error) {
	s.t.Helper()
	from := len(s.stderr.String())
	s.Type(line)
	s.Type(endLine)
	return func() (string, error) {
		s.t.Helper()
		s.await(line, func() bool { return strings.Contains(s.stderr.String()[from:], endMark) })
		output := s.stderr.String()[from:]
		if match := answer.FindStringSubmatch(output); match != nil {
			return match[1], nil
		}
		if suspended.MatchString(output) {
			s.Type(`\`)
		}
		if match := signaled.FindStringSubmatch(output); match != nil {
			return "", errors.New(match[1])
		}
		return "", fmt.Errorf("no answer: %q", output)
	}
}

func (s *Session) await(what string, done func() bool) {
	s.t.Helper()
	deadline := time.After(Patience)
	for !done() {
		select {
		case <-s.exited:
			require.True(s.t, done(), "q exited with status %d during: %s", s.status, what)
		case <-deadline:
			require.FailNow(s.t, "timed out", what)
		case <-time.After(time.Millisecond):
		}
	}
}

// Eval returns an expression's value as q writes it (a string as it is), or what
// it signalled. If that leaves q in its debugger, Eval leaves the debugger.
func (s *Session) Eval(expression string) (string, error) {
	s.t.Helper()
	return s.Begin(expression)()
}

// MustEval is Eval for an expression that must not signal.
func (s *Session) MustEval(expression string) string {
	s.t.Helper()
	text, err := s.Eval(expression)
	require.NoError(s.t, err, expression)
	return text
}

// Do runs lines of statements, none of which may signal.
func (s *Session) Do(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		_, err := s.enter(line + `;-2 "\001is \002";`)()
		require.NoError(s.t, err, line)
	}
}

// Signals checks that an expression signals, with each of parts in the text.
func (s *Session) Signals(expression string, parts ...string) {
	s.t.Helper()
	text, err := s.Eval(expression)
	require.Error(s.t, err, "%s gave %s", expression, text)
	for _, part := range parts {
		require.ErrorContains(s.t, err, part, expression)
	}
}

// Match checks that got ~ want, both being expressions.
func (s *Session) Match(want, got string) {
	s.t.Helper()
	const compare = `{$[x~y;"";"want ",(-3!x),"\n got ",-3!y]}`
	if difference := s.MustEval(compare + "[" + want + ";" + got + "]"); difference != "" {
		require.FailNow(s.t, difference, got)
	}
}

// Eventually waits until an expression gives 1b. Until then it may signal.
func (s *Session) Eventually(expression string) {
	s.t.Helper()
	for deadline := time.Now().Add(Patience / 2); ; time.Sleep(5 * time.Millisecond) {
		text, err := s.Eval(expression)
		if text == "1b" {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "%s never held: last %q, %v", expression, text, err)
	}
}

// Stderr returns what q has written there, without the answers to these calls.
func (s *Session) Stderr() string {
	return strings.ReplaceAll(answer.ReplaceAllString(s.stderr.String(), ""), endMark, "")
}

// AwaitStderr waits until q has written text there, and types nothing.
func (s *Session) AwaitStderr(text string) {
	s.t.Helper()
	s.await("stderr to have "+text, func() bool { return strings.Contains(s.Stderr(), text) })
}

// Signal sends q a signal: os.Interrupt is Ctrl-C.
func (s *Session) Signal(signal os.Signal) {
	s.t.Helper()
	require.NoError(s.t, s.process.Signal(signal))
}

// Wait returns q's exit status, which is -1 if a signal ended it.
func (s *Session) Wait() int {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		require.FailNow(s.t, "q did not exit")
	}
	return s.status
}
