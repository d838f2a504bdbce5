package handle

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCollectorWaitsLongerTheSmallerTheHeap(t *testing.T) {
	const mb = 1 << 20
	for name, tc := range map[string]struct {
		live, scanned uint64
		want          int
	}{
		"before any collection": {0, 0, 800},
		"a subscription":        {24 * mb, mb, 200},
		"a large read":          {4000 * mb, mb, 25},
		"a heap of pointers":    {4000 * mb, 4000 * mb, 100},
	} {
		assert.Equal(t, tc.want, gcPercent(tc.live, tc.scanned), name)
	}
}
