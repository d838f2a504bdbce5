package alias

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func TestAReadOfManyRunsKeepsItsOrderWhileItsTypesChange(t *testing.T) {
	const count, widensAt = 24_000, 17_000
	s, padding := newScene(t, 1), strings.Repeat("x", 1000)
	values := make([]string, count)
	for n := range values {
		values[n] = fmt.Sprintf(`{"n":%d,"px":1,"k%d":%q}`, n, n/9000, padding)
	}
	values[widensAt] = fmt.Sprintf(`{"n":%d,"px":1.5}`, widensAt)
	s.Produce(s.topic, 0, values...)

	rows := s.host().read(s.topic, "")
	require.Equal(t, span(0, count), longs(rows, "n"))
	require.Equal(t, table.Float, rows.Column("px").Type)
	require.Subset(t, rows.Names, []string{"k0", "k1", "k2"})
}
