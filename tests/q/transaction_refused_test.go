package q_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTransactWorksAfterTheBrokerRefusedAMessageForItsSize(t *testing.T) {
	each(t, 1, map[string]string{
		"alone":        `.kafka.pub[h;S;::;5000#"x"]`,
		"among others": `.kafka.pub[h;U;::;"no"];.kafka.pub[h;S;::;("no";5000#"x";"no")]`,
		"many batches": `.kafka.pub[h;S;::;1000#enlist 5000#"x"]`,
	}, func(base *desk, refused string) {
		d := withTransactions(base)
		small := d.broker.Topic(1, "max.message.bytes=2000")
		d.Do(fmt.Sprintf("S:`$%q", small), ".kafka.TIMEOUT:30000")
		for range 3 {
			d.Signals(".kafka.transact[h;{"+refused+"}]", "aborted", "too large")
			d.Do(`.kafka.transact[h;{.kafka.pub[h;S;::;"yes"]}]`)
		}
		d.Signals(".kafka.transact[h;{"+refused+"}]", "aborted", "too large")
		d.Do(`.kafka.transact[h;{.kafka.pub[h;U;::;3000#enlist 1000#"y"];.kafka.pub[h;S;::;"yes"]}]`)
		d.Eventually("4<=count .kafka.read[h;(S;" + opt("decode", "`bytes") + ")]")
		d.Eventually("3000<=count .kafka.read[h;(U;" + opt("decode", "`bytes") + ")]")
		require.Equal(d.t, []string{"yes", "yes", "yes", "yes"}, d.broker.Values(small))
		require.Equal(d.t, 3000, len(d.broker.Values(d.out)))
	})
}
