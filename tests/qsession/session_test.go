package qsession_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

func TestSessionGivesValuesSignalsAndStatus(t *testing.T) {
	q := qsession.Start(t)
	q.Do(`a:1;b:"text"`, `-2 "aside"`)
	require.Equal(t, "1 2", q.MustEval("a+til 2"))
	require.Equal(t, "text", q.MustEval("b"))
	require.Equal(t, "aside\n", q.Stderr())
	_, err := q.Eval(`'"kafka some long reason"`)
	require.EqualError(t, err, "kafka some long reason")
	q.Type("exit 3")
	require.Equal(t, 3, q.Wait())
}

func TestSessionIsBackAtItsEventLoopAfterAnError(t *testing.T) {
	q := qsession.Start(t)
	q.Signals("{[inner] inner+`a}1", "type")
	q.Signals("inner", "inner")
	q.Do(`.z.ts:{-2 "tick"};system"t 5"`)
	q.AwaitStderr("tick")
}

func TestInterruptStopsAnExpression(t *testing.T) {
	q := qsession.Start(t)
	result := q.Begin(`{-2 "looping";while[1b;x+:1]}0`)
	q.AwaitStderr("looping")
	q.Signal(os.Interrupt)
	_, err := result()
	require.EqualError(t, err, "stop")
	q.Match("2", "1+1")
}

func TestScriptRunsToItsEnd(t *testing.T) {
	outcome := qsession.RunScript(t, `-1 string .kafka.TIMEOUT;`, `-2 "aside";`, "exit 2")
	require.Equal(t, qsession.Outcome{Stdout: "5000\n", Stderr: "aside\n", Status: 2}, outcome)
}
