package cell_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// ofEveryLength returns both neighbours of each power of ten, and random numbers of every size.
func ofEveryLength() []int64 {
	numbers := []int64{math.MaxInt64 - 1, -math.MaxInt64 + 1}
	for power := int64(1); power < 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, power+1, 1-power, -power)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		numbers = append(numbers, int64(random.Uint64())>>(1+random.IntN(63)))
	}
	return numbers
}

func TestDigitsAgreeWithTheStandardLibrary(t *testing.T) {
	var format cell.Formatter
	epoch := time.Unix(0, table.EpochNanos).UTC()
	for _, n := range ofEveryLength() {
		require.Equal(t, "x"+strconv.FormatInt(n, 10), string(cell.AppendWhole([]byte("x"), n)))
		require.Equal(t, epoch.Add(time.Duration(n)).Format("2006-01-02T15:04:05.000000000"), string(format.AppendTimestamp(nil, n)))
		for _, scale := range []float64{1, 100, 1e6} {
			f := float64(n%1e15) / scale
			want := strconv.FormatFloat(f, 'f', -1, 64)
			if !strings.Contains(want, ".") {
				want += ".0"
			}
			require.Equal(t, want, string(cell.AppendFloat(nil, f, 64)))
		}
	}
}
