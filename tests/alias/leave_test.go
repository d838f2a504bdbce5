package alias

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A static member sends no request to leave, so its group ends while the last revoke is still being handled.
func TestAStaticMemberClosesWithoutWaitingOutTheTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 20 * time.Second
	for _, protocol := range []string{"eager", "cooperative"} {
		t.Run(protocol, func(t *testing.T) {
			s := newScene(t, 2)
			for i := range int64(25) {
				s.fill(0, i, i+1)
				h := s.host(protocols[protocol].With(cfg{"group.instance.id": "one"}))
				h.subscribe(s.topic, "").await(1)
				h.SetTimeout(timeout)
				began := time.Now()
				require.NoError(t, h.Close())
				require.Less(t, time.Since(began), timeout*3/4)
			}
		})
	}
}
