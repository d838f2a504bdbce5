package command_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

func TestWhatTheOutputCannotHoldIsARejectOfThatMessage(t *testing.T) {
	for name, tc := range map[string]struct{ bad, format, flags string }{
		"a string":           {"{\"n\":9,\"s\":\"caf\xe9\"}", "json", ""},
		"a widened column":   {"{\"n\":\"caf\xe9\"}", "json", ""},
		"half a character":   {"[{\"s\":\"\xc3\"},{\"s\":\"\xa9\"}]", "json", ""},
		"one row of several": {"[{\"n\":8},{\"n\":9,\"s\":\"\xe9\"}]", "json", ""},
		"a key":              {"{\"n\":9,\"caf\xe9\":null}", "json", ""},
		"a nested key":       {"{\"s\":{\"caf\xe9\":\"\xe9\"}}", "json", ""},
		"a list":             {"{\"s\":[\"a\",\"\xe9\"]}", "json", ""},
		"a list in CSV":      {"{\"s\":[\"a\",\"\xe9\"]}", "csv", ""},
		"a symbol":           {"{\"s\":\"\xe9\"}", "json", "--template n=j,s=s"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newIngestion(t, 1, `{"n":0}`, `{"n":1}`, tc.bad, `{"n":2}`)
			want := map[string][]string{"json": objects(0, 3), "csv": {"n", "0", "1", "2"}}[tc.format]
			if tc.flags != "" {
				want = strings.Fields(strings.ReplaceAll(strings.Join(want, " "), "}", `,"s":null}`))
			}
			flags := append(strings.Fields(tc.flags), "--format", tc.format)

			read := slices.Concat([]string{"read", g.topic, "-b", g.Addr(), "--meta", "none"}, flags)
			strict := run(t, "", nil, read...)
			require.Equal(t, 1, strict.Status)
			require.Contains(t, strict.Stderr, "partition 0 offset 2: ")
			require.Equal(t, outcome{Stdout: strings.Join(want, "\n") + "\n"}, run(t, "", nil, append(read, "--ignore-errors")...))

			flags = append(flags, "--checkpoint", t.TempDir()+"/offsets", "--stop-at-end")
			require.Contains(t, g.run(1, flags...), "partition 0 offset 2: ")
			dead := g.Topic(1)
			require.Contains(t, g.run(0, append(flags, "--max-rejects", "1", "--dead-letter", dead)...), "rejects=1")
			require.Equal(t, want, g.landed())
			require.Equal(t, []string{tc.bad}, g.Values(dead))
		})
	}
}

func TestAMessageThatQRefusesIsARejectOfThatMessage(t *testing.T) {
	g, q := newIngestion(t, 1, objects(0, 20)...), qsession.Start(t)
	q.Do("t:([] n:`long$())", `.my.take:{[name;rows] '"broken"}`)
	dead := g.Topic(1)
	flags := []string{"--to", "kdb://" + q.Serve("127.0.0.1:0") + "/t", "--format=", "--function", ".my.take", "--checkpoint", t.TempDir() + "/offsets", "--stop-at-end"}
	require.Contains(t, g.run(1, append(flags, "--dead-letter", dead)...), "broken")
	require.Empty(t, g.Values(dead), "a remote that takes nothing is no fault of the messages")

	q.Do(".my.take:{[name;rows] if[any rows[`n]in 7 13;'\"unlucky\"]; name insert rows}")
	require.Contains(t, g.run(1, flags...), "20 messages from "+g.topic+" partition 0 offset 0 on")
	require.Regexp(t, "more than 0 .* offset 7: .*unlucky", g.run(1, append(flags, "--max-rejects", "0")...))
	require.Contains(t, g.run(0, append(flags, "--dead-letter", dead)...), "rejects=2")
	require.Equal(t, []string{`{"n":7}`, `{"n":13}`}, g.Values(dead))
	q.Match("til[20]except 7 13", "t`n")
}
