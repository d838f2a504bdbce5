package records

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/internal/tape"
)

func TestARecordThatMatchesAShapeIsValid(t *testing.T) {
	var scanner json.Scanner
	var parsed tape.Tape
	matched := 0
	for _, record := range []string{
		`{"a":"x","b":-10.25,"c":0,"d":true}`, `{"a" : [1, "", {"b":null}], "b":"12"}`, `{}`,
		`{"a":1e5,"b":2}`, `{"a":"\"1","b":2}`, `{"a":-Infinity,"b":NaN}`,
	} {
		var s shape
		s.learn([]byte(record))
		for at := range len(record) {
			for c := range 256 {
				for _, change := range [][2]int{{0, 1}, {1, 1}, {1, 0}} { // bytes removed, and added
					changed := slices.Replace([]byte(record), at, at+change[0], []byte{byte(c)}[:change[1]]...)
					if s.matches(changed) {
						matched++
						parsed.Reset(changed)
						require.Equal(t, len(changed), scanner.Value(&parsed, 0, 0), "%q", changed)
					}
				}
			}
		}
	}
	require.Greater(t, matched, 1000)
}
