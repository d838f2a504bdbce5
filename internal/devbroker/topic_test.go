package devbroker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseTopicReadsNameAndPartitions(t *testing.T) {
	for spec, want := range map[string]Topic{
		"trades:4":     {"trades", 4},
		"eu.fx-spot_1": {"eu.fx-spot_1", 1},
	} {
		got, err := ParseTopic(spec)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestParseTopicSaysWhatItWants(t *testing.T) {
	for spec, want := range map[string]string{
		"":                       "want a name",
		":4":                     "want a name",
		"..":                     "want a name",
		"two words":              "want a name",
		strings.Repeat("x", 250): "want a name",
		"trades:":                "want name:partitions",
		"trades:four":            "want name:partitions",
		"trades:0":               "want 1 to 10000 partitions",
		"trades:4000000000":      "want 1 to 10000 partitions",
	} {
		_, err := ParseTopic(spec)
		assert.ErrorContains(t, err, want, spec)
	}
}
