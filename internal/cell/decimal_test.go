package cell

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecimalTextIsExact(t *testing.T) {
	for name, tc := range map[string]struct {
		unscaled    string
		places      int
		want, plain string
	}{
		"whole":                 {"04ce", 0, "1230", "1230"},
		"point among digits":    {"04ce", 2, "12.30", "12.30"},
		"point before digits":   {"04ce", 4, "0.1230", "0.1230"},
		"negative fraction":     {"fb", 3, "-0.005", "-0.005"},
		"zero":                  {"00", 2, "0.00", "0.00"},
		"negative places":       {"f9", -2, "-7e2", "-700"},
		"zero, negative places": {"00", -2, "0e2", "0"},
		"very many places":      {"01", 101, "1e-101", "0." + strings.Repeat("0", 100) + "1"},
		"padded":                {"0000000000000000000004ce", 2, "12.30", "12.30"},
		"padded negative":       {"ffff8000000000000000", 0, "-9223372036854775808", "-9223372036854775808"},
		"just above a word":     {"00008000000000000000", 1, "922337203685477580.8", "922337203685477580.8"},
		"just below a word":     {"ffff7fffffffffffffff", 1, "-922337203685477580.9", "-922337203685477580.9"},
	} {
		t.Run(name, func(t *testing.T) {
			unscaled, err := hex.DecodeString(tc.unscaled)
			require.NoError(t, err)
			require.Equal(t, "x"+tc.want, string(AppendDecimal([]byte("x"), unscaled, tc.places)))
			require.Equal(t, "x"+tc.plain, string(AppendPlainDecimal([]byte("x"), unscaled, tc.places)))
		})
	}
}
