package q_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// cpuTime returns the CPU time that q has used, on all its threads.
func (d *desk) cpuTime() (used time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile("/proc/" + strings.TrimSuffix(d.MustEval(".z.i"), "i") + "/stat")
	require.NoError(d.t, err)
	for _, userOrSystem := range strings.Fields(string(stat))[13:15] {
		ticks, err := strconv.Atoi(userOrSystem)
		require.NoError(d.t, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

func TestTheProducerRestsWhileTheBrokerStalls(t *testing.T) {
	d := open(t, 1)
	d.broker.Slow(kmsg.Produce, 4*time.Second)
	d.Do(".kafka.pub[h;T;`;string 10+til 25000]")
	before := d.cpuTime()
	d.Signals(".kafka.flush[h;2000]", "still queued")
	require.Less(t, d.cpuTime()-before, 250*time.Millisecond)
}
