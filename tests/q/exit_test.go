package q_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qkafka/qkafka/tests/qsession"
)

func TestEndingCommitsAndDelivers(t *testing.T) {
	each(t, 1, map[string]string{
		"exit":                    "exit 0",
		"two backslashes":         `system"\\"`,
		".z.exit replaced later":  ".z.exit:{};exit 0",
		"hclose just before exit": "hclose h;exit 0",
	}, func(d *desk, ending string) {
		out := d.newTopic("U", 1)
		d.put(numbered(0, 3)...)
		d.Type("trade:([] n:`long$());.kafka.sub[h;T;`trade];while[3>count trade;.kafka.poll[h;100]];.kafka.pub[h;U;`;\"bye\"];" + ending)
		require.Zero(d.t, d.Wait())
		require.Equal(d.t, map[int32]int64{0: 3}, d.committed())
		require.Equal(d.t, []string{"bye"}, d.broker.Values(out))
		require.Zero(d.t, d.broker.Members(d.group))
	})
}

func TestExitDeliversOverTLSOnceTheHookIsReplaced(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its loopback certificate
	lender.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	for name, before := range map[string]string{
		"as the first alias":     "",
		"after a call with none": ".kafka.version[];",
		"after a plain alias":    ".kafka.hclose .kafka.hopen(`:pq:kafka:c0;1#cfg);",
	} {
		t.Run(name, func(t *testing.T) {
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "T"), kfake.TLS(lender.TLS))
			require.NoError(t, err)
			defer cluster.Close()
			cfg := fmt.Sprintf("cfg:`bootstrap.servers`security.protocol`ssl.ca.location!(%q;`ssl;%q)", cluster.ListenAddrs()[0], authority)
			const open = "h:.kafka.hopen(`:pq:kafka:c1;cfg)"
			outcome := qsession.RunScript(t, cfg, before+open, ".z.exit:{}", ".kafka.pub[h;`T;`;\"bye\"]", "exit 0")
			require.Zero(t, outcome.Status)
			require.NotContains(t, outcome.Stderr, "not delivered")
			require.EqualValues(t, 1, cluster.PartitionInfo("T", 0).HighWatermark)
		})
	}
}

func TestEarlierExitHandlerRunsOnceAndMayPublish(t *testing.T) {
	d := open(t, 1)
	d.Do(".z.exit:{.kafka.pub[h;T;`;\"code \",string x];'oops}")
	d.reopen()
	d.reopen()
	d.Type("exit 4")
	require.Equal(t, 4, d.Wait())
	require.Equal(t, []string{"code 4"}, d.broker.Values(d.topic))
}

func TestBatchCutShortIsNotCommitted(t *testing.T) {
	each(t, 1, map[string]func(*desk){
		"by exit": func(d *desk) { d.Type(".kafka.sub[h;T;{[msgs] exit 0}]") },
		"by a kill": func(d *desk) {
			d.Type(`.kafka.sub[h;T;{[msgs] -2 "running";while[1b;]}]`)
			d.AwaitStderr("running")
			d.Signal(os.Kill)
		},
	}, func(d *desk, cut func(*desk)) {
		d.put(numbered(0, 3)...)
		cut(d)
		d.Wait()
		require.Empty(d.t, d.committed())
	})
}

func TestScriptPollsWithoutAnEventLoop(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 5)...)
	outcome := qsession.RunScript(t, "h:.kafka.hopen(`:pq:kafka:c1;"+cfgOf(d.broker.Addr(), d.group)+")",
		fmt.Sprintf(".kafka.sub[h;`%s;`trade]", d.topic), "n:0", "while[n<5;n+:.kafka.poll[h;1000]]", "-1 .Q.s1(n;trade`n;.kafka.poll[h;20]);")
	require.Equal(t, qsession.Outcome{Stdout: "(5;0 1 2 3 4;0)\n"}, outcome)
	require.Equal(t, map[int32]int64{0: 5}, d.committed())
}

func TestInterruptedTargetHoldsItsBatch(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 3)...)
	result := d.Begin(`{.kafka.sub[h;T;{[msgs] -2 "running";while[1b;]}];while[not count errs;.kafka.poll[h;100]]}[]`)
	d.AwaitStderr("running")
	d.Signal(os.Interrupt)
	_, _ = result() // a host may or may not let a trap catch the interrupt
	d.awaitHold()
	d.Match("1#`target", "errs`code")
	require.Empty(t, d.committed())
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitRows("trade", 3)
}

func TestInterruptStopsALongRead(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 3)...)
	mend := d.broker.Fail(kmsg.Fetch, kerr.KafkaStorageError)
	d.Do(".kafka.TIMEOUT:600000")
	result := d.Begin(`{-2 "reading";.kafka.read[h;T]}[]`)
	d.AwaitStderr("reading")
	d.Signal(os.Interrupt)
	_, err := result()
	require.EqualError(t, err, "stop")
	mend()
	d.Match("0 1 2", ".kafka.read[h;T]`n")
}
