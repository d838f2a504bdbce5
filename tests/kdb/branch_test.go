package kdb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// loader stands in for 2:, and eventLoop for the loop that serves sd1.
const loader = `\l pq
adapter:{[name;takes;gives] .ffi.bind[(` + "`" + `$"%s"),name;takes;gives]}
call:adapter[` + "`" + `adapter_call;"CCXj";"j"]; take:adapter[` + "`" + `adapter_take;"X";" "]
wait:adapter[` + "`" + `adapter_wait;"j";"j"]; alive:adapter[` + "`" + `adapter_alive;"";"j"]
link:{[library;entry;request] request:$[4h=type request;request;0#0x00];
  reply:call[(string library;string entry 0;request;count request;::)]#0x00; take(reply;::); reply}
eventLoop:{[done] do[600;if[done[];:(::)];if[wait(100;::);.kafka.i.wake 0]];'"timed out"}
`

// asForKdb copies the q files, changing only the test of the host and the 2: operator.
func asForKdb(t *testing.T) string {
	folder := t.TempDir()
	paths, err := filepath.Glob(filepath.Join(qsession.Root(), "q", "*.q"))
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		text = regexp.MustCompile(`(?m)^\.kafka\.i\.onKdb:.*$`).ReplaceAll(text, []byte(".kafka.i.onKdb:1b"))
		text = regexp.MustCompile(`library 2:(\(.*?\))`).ReplaceAll(text, []byte("link[library;$1]"))
		require.NoError(t, os.WriteFile(filepath.Join(folder, filepath.Base(path)), text, 0o600))
	}
	for _, name := range []string{"libqkafka.so", "libqkafka-rdkafka.so"} {
		require.NoError(t, os.Symlink(filepath.Join(qsession.Root(), "build", name), filepath.Join(folder, name)))
	}
	return filepath.Join(folder, "kafka.q")
}

// play runs lines of q on the kdb+ branch, with ' standing for the backtick. It
// requires an empty stderr, and returns stdout.
func play(t *testing.T, lines string) string {
	adapter := compile(t, "adapter.c", "-shared", "-fPIC")
	script := filepath.Join(t.TempDir(), "main.q")
	text := fmt.Sprintf(loader, adapter) + `\l ` + asForKdb(t) + strings.ReplaceAll(lines, "'", "`") + "exit 0\n"
	require.NoError(t, os.WriteFile(script, []byte(text), 0o600))
	qsession.RunScript(t) // builds, or skips, before anything is preloaded
	t.Setenv("LD_PRELOAD", adapter)
	outcome := qsession.RunFile(t, script)
	require.Empty(t, outcome.Stderr)
	return outcome.Stdout
}

// withAlias puts the opening of h before lines, and topic in place of TOPIC.
func withAlias(b *broker.Broker, group, topic, lines string) string {
	return fmt.Sprintf(`
h:.kafka.hopen ('$":pq:kafka:c1";('$("bootstrap.servers";"group.id"))!(%q;%q))`, b.Addr(), group) + strings.ReplaceAll(lines, "TOPIC", topic)
}

func TestKdbBranchRunsTheMainJobThroughTheShim(t *testing.T) {
	b := broker.Start(t)
	topic, group := b.Topic(2), b.Group()
	output := play(t, withAlias(b, group, topic, `
sent:([] id:til 5000; sym:5000#'a'b; px:0.5*til 5000)
.kafka.append[h;'TOPIC;-2_sent]
neg[h] ('TOPIC;';.j.j sent 4998)
h ('TOPIC;';.j.j sent 4999)
trade:0#sent
.kafka.sub[h;'TOPIC;'trade]
eventLoop {5000=count trade}
-1 "landed ",string value[flip sent]~value flip 'id xasc trade;
-1 "selected ",string .kafka.select[h;'TOPIC;enlist(>=;'offset;0);();(sum;'id)];
-1 "hooks ",string 'qsql in key '.kafka;
-1 "alive ",string alive(::);
`))
	require.Equal(t, "landed 1\nselected 12497500\nhooks 0\nalive 0\n", output)
	committed := b.Committed(group, topic)
	require.EqualValues(t, 5000, committed[0]+committed[1])
}

func TestKdbBranchHoldsATopicWhoseTargetsAsyncPublishIsRefused(t *testing.T) {
	b := broker.Start(t)
	topic, group := b.Topic(1), b.Group()
	b.Produce(topic, 0, "one")
	require.Equal(t, "delivery\n", play(t, withAlias(b, group, topic, `
codes:(); .kafka.errcb:{[h;code;reason] 'codes set codes,code}
.kafka.sub[h;'TOPIC;{[msgs] neg[h]('TOPIC;';1.5)}]
eventLoop {(0<count codes)and any exec paused from .kafka.subs h}
-1 raze string distinct codes;
`)))
	require.Zero(t, b.Committed(group, topic)[0])
}

// A secondary thread can neither set a global nor call sd1.
func TestFirstCallSetsNoGlobal(t *testing.T) {
	require.Equal(t, "1\n", play(t, `
before:.kafka.i.enter
.kafka.version[];
-1 string before~.kafka.i.enter;
`))
}

func TestRestrictedProcessRunsTargetsThroughHandleZero(t *testing.T) {
	const evaluate, ignore = "'inside set 1b;value message;'inside set 0b", "message"
	for name, c := range map[string]struct{ flags, handler, want string }{
		"not where nothing is restricted":  {`("kdb";"main.q")`, evaluate, "0"},
		"under -b":                         {`("kdb";"-b")`, evaluate, "1"},
		"under -u":                         {`("kdb";"-u";"users")`, evaluate, "1"},
		"not where messages are logged":    {`("kdb";"-b";"-l")`, evaluate, "0"},
		"and delivers if .z.ps ignores it": {`("kdb";"-b")`, ignore, "0"},
		"and delivers if .z.ps signals":    {`("kdb";"-b")`, "1+'a", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			b := broker.Start(t)
			topic := b.Topic(1)
			b.Produce(topic, 0, "one")
			require.Equal(t, c.want+"\n", play(t, withAlias(b, b.Group(), topic, `
.kafka.i.viaConsole:.kafka.i.needsConsole `+c.flags+`
inside:0b; seen:()
.z.ps:{[message] `+c.handler+`}
.kafka.sub[h;'TOPIC;{[msgs] 'seen set seen,inside}]
eventLoop {count seen}
-1 raze string seen;
`)))
		})
	}
}
