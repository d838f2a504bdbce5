package q_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// startBars runs examples/bars.q until kill is called.
func startBars(t *testing.T, b *broker.Broker, trades, bars string) (kill func()) {
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("Q"), "q"), "examples/bars.q", b.Addr(), trades, bars)
	cmd.Dir, cmd.Stderr = qsession.Root(), os.Stderr
	require.NoError(t, cmd.Start())
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	}
}

// QKAFKA_BAR_KILLS=20 gives the long form.
func TestBarBuilderPublishesTheSameBarsWhenKilled(t *testing.T) {
	t.Parallel()
	const partitions, symbols, tradesAMinute = 2, 3, 30
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("QKAFKA_BAR_KILLS"), "3"))
	require.NoError(t, err)
	qsession.RunScript(t, "exit 0") // builds, or skips if there is no q
	b, random := broker.Start(t), rand.New(rand.NewPCG(1, 2))
	trades, killed, calm := b.Topic(partitions), b.Topic(1), b.Topic(1)

	// Each call adds two thirds of a minute, so that most transactions leave a minute open.
	sent := 0
	feed := func() {
		for partition := range int32(partitions) {
			var values []string
			for n := sent; n < sent+tradesAMinute*2/3; n++ {
				at := time.Date(2024, 3, 1, 9, 0, n*60/tradesAMinute, 0, time.UTC)
				if n%tradesAMinute == 7 {
					at = at.Add(-time.Minute) // a late trade
				}
				values = append(values, fmt.Sprintf(`{"time":%q,"sym":"s%d_%d","px":%d.5,"size":%d}`,
					at.Format(time.RFC3339), partition, n%symbols, random.IntN(100), 1+random.IntN(100)))
			}
			b.Produce(trades, partition, values...)
		}
		sent += tradesAMinute * 2 / 3
	}
	committed := func(bars string) int64 {
		offsets := b.Committed("bars-"+bars, trades)
		return offsets[0] + offsets[1]
	}
	for range kills {
		before, kill := committed(killed), startBars(t, b, trades, killed)
		for deadline := time.Now().Add(qsession.Patience); committed(killed) == before; time.Sleep(20 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "the builder commits nothing")
			feed()
		}
		for end := time.Now().Add(time.Duration(random.IntN(100)) * time.Millisecond); time.Now().Before(end); {
			feed()
		}
		kill()
	}

	minutes := (sent - 1) / tradesAMinute
	for _, bars := range []string{killed, calm} {
		defer startBars(t, b, trades, bars)()
	}
	for _, bars := range []string{killed, calm} {
		require.Eventually(t, func() bool {
			return committed(bars) == int64(partitions*minutes*tradesAMinute) && len(b.Values(bars)) >= partitions*minutes*symbols
		}, qsession.Patience, 50*time.Millisecond)
	}
	want := b.Values(calm)
	require.Len(t, want, partitions*minutes*symbols)
	require.ElementsMatch(t, want, b.Values(killed))
	t.Logf("%d bars, %d kills", len(want), kills)
}
