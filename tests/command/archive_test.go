package command_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"
)

// awkwardValues hold no space, at which ingestion.landed splits.
var awkwardValues = strings.Fields(`null true false 0 -0 1.50 1e3 -1E-400 1e999 9007199254740993 -9223372036854775808
	123456789012345678901234567890 0.1234567890123456789012345 "" "1" "null" "\"\\\n\u0000" "é\ud83d\ude00" "=1+1"
	"2024-03-01T09:30:00+01:00" "2024-03-01" "00000000-0000-0000-0000-000000000000" "ABCDEF00-0000-0000-0000-000000000000"`)

func randomJSON(r *rand.Rand, depth int) string {
	switch kind := r.IntN(8); {
	case kind == 0 && depth < 4:
		items := make([]string, r.IntN(4))
		for i := range items {
			items[i] = randomJSON(r, depth+1)
		}
		return "[ " + strings.Join(items, ",\n") + "]"
	case kind == 1 && depth < 4:
		return "{" + strings.Join(randomMembers(r, depth+1), ", ") + "}"
	case kind == 2:
		return fmt.Sprintf("%d.%d", r.Int64()-r.Int64(), r.Uint64())
	default:
		return awkwardValues[r.IntN(len(awkwardValues))]
	}
}

func randomMembers(r *rand.Rand, depth int) (members []string) {
	for _, key := range r.Perm(6)[:r.IntN(6)] {
		members = append(members, fmt.Sprintf(`"k%d":%s`, key, randomJSON(r, depth)))
	}
	return members
}

// parsedRow keeps the spelling of numbers, and leaves out null columns.
func parsedRow(t *testing.T, line string) (row map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&row), line)
	maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
	return row
}

func TestAnArchiveOfRandomJSONEqualsItsInput(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	sent := make([]string, 2000)
	for n := range sent {
		sent[n] = "{" + strings.Join(append(randomMembers(r, 0), fmt.Sprintf(`"n":%d`, n)), ",") + "}"
	}
	g := newIngestion(t, 1, sent...)
	g.run(0, "--checkpoint", t.TempDir()+"/offsets", "--start", "beginning", "--stop-at-end", "--batch-size", "300")
	landed := g.landed()
	require.Len(t, landed, len(sent))
	for n := range sent {
		require.Equal(t, parsedRow(t, sent[n]), parsedRow(t, landed[n]))
	}
}

func TestReadTypesOnlyTheDeclaredColumns(t *testing.T) {
	g := newIngestion(t, 1, `{"a":-1.50,"b":1.50,"c":false,"d":""}`, `{"a":"2024-03-01T09:30:00+01:00","b":2,"c":null,"d":null}`)
	require.Equal(t, "a,b,c,d\n-1.50,1.5,false,\"\"\n2024-03-01T09:30:00+01:00,2.0,,\n",
		looked(t, g.Broker, "read "+g.topic+" --meta none --format csv --types b=f,c=b"))
}
