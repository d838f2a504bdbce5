package main

import (
	"bufio"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
)

func TestBrokerServesUntilSignalled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			cmd := qkafka(t, "broker", "--port", "0", "--topic", "trades:4", "--topic", "quotes")
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			line, err := bufio.NewReader(stdout).ReadString('\n')
			require.NoError(t, err)
			require.Regexp(t, `^listening on 127\.0\.0\.1:\d+\n$`, line)

			t.Setenv("QKAFKA_TEST_BROKERS", strings.Fields(line)[2])
			b := broker.Start(t)
			b.Produce("trades", 3, "a")
			assert.Equal(t, []string{"a"}, b.Values("trades"))
			assert.True(t, b.Exists("quotes"))

			require.NoError(t, cmd.Process.Signal(signal))
			assert.NoError(t, cmd.Wait())
		})
	}
}

func TestBrokerNamesTheBadFlag(t *testing.T) {
	for flags, want := range map[string]string{
		"--port 70000":          "port 70000: want 0 to 65535",
		"--port -1":             "port -1: want 0 to 65535",
		"--port http":           `invalid argument "http" for "--port"`,
		"--topic trades:x":      `topic "trades:x": want name:partitions`,
		"--topic=":              `topic "": want a name`,
		"--topic a --topic a:2": `topic "a": given twice`,
		"--host localhost":      "unknown flag: --host (see qkafka broker --help)",
		"trades:4":              `unexpected argument "trades:4"`,
	} {
		t.Run(flags, func(t *testing.T) {
			cmd := qkafka(t, strings.Fields("broker --port 0 "+flags)...)
			output, _ := cmd.CombinedOutput()
			assert.Equal(t, 1, cmd.ProcessState.ExitCode())
			assert.Contains(t, string(output), "qkafka: "+want)
		})
	}
}
