package csv_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/csv"
)

func TestSplitKeepsEveryByte(t *testing.T) {
	for name, tc := range map[string]struct {
		delimiter, text string
		want            [][]string
	}{
		"line ends":        {",", "\ufeffa,b\r\n\r\n\nc,\nd\r", [][]string{{"a", "b"}, {"c", ""}, {"d"}}},
		"quotes":           {",", "\"a,\r\nb\",\"\"\"\",\"\"", [][]string{{"a,\r\nb", `"`, ""}}},
		"lone CR":          {",", " a\rb ,c", [][]string{{" a\rb ", "c"}}},
		"wide delimiter":   {"§", "¢§b", [][]string{{"¢", "b"}}},
		"only blank lines": {",", "\n\r\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s, text := csv.NewSplitter(tc.delimiter), []byte(tc.text)
			s.Reset(text)
			var got [][]string
			for {
				fields, err := s.Next()
				require.NoError(t, err)
				if len(fields) == 0 {
					break
				}
				var line []string
				for _, field := range fields {
					line = append(line, string(field.Append(nil, text)))
				}
				got = append(got, line)
			}
			require.Equal(t, tc.want, got)
		})
	}
}
