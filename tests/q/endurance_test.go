package q_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// usage is what a process holds.
type usage struct{ descriptors, threads, kilobytes int }

func (d *desk) usage() usage {
	folder := "/proc/" + strings.TrimSuffix(d.MustEval(".z.i"), "i")
	descriptors, err := os.ReadDir(folder + "/fd")
	require.NoError(d.t, err)
	status, err := os.ReadFile(folder + "/status")
	require.NoError(d.t, err)
	field := func(name string) int {
		n, err := strconv.Atoi(string(regexp.MustCompile(name + `:\s*(\d+)`).FindSubmatch(status)[1]))
		require.NoError(d.t, err)
		return n
	}
	return usage{len(descriptors), field("Threads"), field("VmRSS")}
}

func TestAThousandOpensAndClosesLeakNothing(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":1}`)
	d.newTopic("U", 1)
	// Without idempotence a producer starts sooner.
	d.Do(`cycle:{[i] g:.kafka.hopen(` + "`:pq:kafka:c2;cfg,(1#`acks)!1#`1);" + `
		g(U;::;"x"); .kafka.read[g;T]; .kafka.sub[g;T;({[msgs] };` + opt("group", "0b") + `)];
		while[0=.kafka.poll[g;1000];0]; $[i mod 2;hclose g;.kafka.hclose g];}`)
	hundred := func() usage {
		d.Do("cycle each til 100;")
		d.Match("1", "count .kafka.conns[]")
		return d.usage()
	}
	hundred()
	before := hundred()
	after, growth := before, make([]int, 10)
	for i := range growth {
		last := after
		after = hundred()
		growth[i] = after.kilobytes - last.kilobytes
	}
	t.Logf("before %+v, after %+v, kilobytes gained by each hundred %v", before, after, growth)
	require.LessOrEqual(t, after.descriptors, before.descriptors)
	// Go keeps the threads of its busiest moment.
	require.LessOrEqual(t, after.threads, before.threads+8)
	// Its heap steps up by megabytes now and then, but a leak would show in every hundred.
	slices.Sort(growth)
	require.Less(t, growth[2], 400)
}

func TestBusyHostKeepsItsPlaceAndItsHoldInBoundedMemory(t *testing.T) {
	const count, size = 4000, 100_000
	d := open(t, 1)
	held := d.newTopic("U", 1)
	d.broker.Produce(held, 0, poison)
	d.Do("cfg,:(`$(\"max.poll.interval.ms\";\"session.timeout.ms\";\"heartbeat.interval.ms\"))!`4000`4000`300", "total:0")
	d.reopen()
	d.Do(".kafka.sub[h;U;`quote]", ".kafka.sub[h;T;{[msgs] `total set total+count msgs}]")
	d.awaitHold()
	d.Eventually("2=count .kafka.offsets h")
	before := d.usage()

	// q is busy until it is told, and for longer than the interval.
	finish := t.TempDir() + "/finish"
	busy := d.Begin(fmt.Sprintf("{[start] while[(()~key`:%s)or .z.p<start+0D00:00:05;system\"sleep 0.1\"];"+
		"\"J\"$raze system\"awk '/VmRSS/{print $2}' /proc/\",string[.z.i],\"/status\"}.z.p", finish))
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for range count / 100 {
		d.put(slices.Repeat([]string{string(noise)}, 100)...)
	}
	require.NoError(t, os.WriteFile(finish, nil, 0o600))
	answer, err := busy()
	require.NoError(t, err)
	kilobytes, err := strconv.Atoi(answer)
	require.NoError(t, err)
	require.Less(t, kilobytes-before.kilobytes, 150<<10, "of a backlog of 400 MB")

	d.awaitCommit(count)
	d.Match(fmt.Sprintf("(%d;1#`decode;10b)", count), "(total;errs`code;.kafka.subs[h]`paused)")
}

func TestCloseAndExitSayWhatAnOutageCost(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]string{
		".kafka.hclose": `@[.kafka.hclose;h;{-2 x}]`, "hclose": "hclose h", "exit": "exit 0",
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Now()
			outcome := qsession.RunScript(t, ".kafka.TIMEOUT:500", "h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(broker.Unreachable(t), "g")+")",
				".kafka.sub[h;`t;`trade]", `.kafka.pub[h;`+"`t;`"+`;("a1";"b2")]`, "neg[h](`t;`;\"c\")", ending)
			require.Contains(t, outcome.Stderr, "3 messages not delivered")
			require.Contains(t, outcome.Stderr, "Connection refused")
			require.Less(t, time.Since(start), 5*time.Second)
		})
	}
}

func TestOutageDoesNotFloodErrcb(t *testing.T) {
	d := open(t, 2)
	d.Do("cfg,:(`$(\"reconnect.backoff.ms\";\"reconnect.backoff.max.ms\";\"message.timeout.ms\"))!`5`5`50")
	d.reopen()
	d.Do(".kafka.sub[h;T;`trade]", `h(T;::;"{\"n\":1}")`)
	d.awaitRows("trade", 1)
	d.broker.Stop()
	d.Do(`do[300;.kafka.pub[h;T;::;"x"];.kafka.poll[h;10]]`)
	d.Eventually("300=first exec undelivered from .kafka.conns[]")
	d.Match("1b", "count[errs]within 2 10")
}

func TestHostKeepsItsOwnSignalHandling(t *testing.T) {
	d := open(t, 1)
	bare := qsession.Start(t, "QKAFKA_LIB="+filepath.Join(t.TempDir(), "absent.so")) // so no library loads
	const dispositions = `raze system"grep -E 'Sig(Blk|Ign)' /proc/self/status"`
	d.Do(`h(T;::;"{\"n\":1}")`, ".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 1)
	require.Equal(t, bare.MustEval(dispositions), d.MustEval(dispositions), "what a child of system inherits")
	d.Match(`enlist"yes"`, `system"yes yes | head -1"`)

	// Most of these land while q's thread is running Go.
	for i := range 20 {
		interrupted := d.Begin(fmt.Sprintf(`{-2"loop ",string %d;while[1b;.kafka.decode[1000#enlist"{\"n\":1}";::]]}[]`, i))
		d.AwaitStderr(fmt.Sprintf("loop %d\n", i))
		d.Signal(os.Interrupt)
		_, err := interrupted()
		require.ErrorContains(t, err, "stop")
	}
	d.put(`{"n":2}`)
	d.awaitRows("trade", 2)

	outcomeOfSigpipe := func(q *qsession.Session) int {
		q.Signal(syscall.SIGPIPE)
		q.Type("exit 7")
		return q.Wait()
	}
	require.Equal(t, outcomeOfSigpipe(bare), outcomeOfSigpipe(d.Session))
}
