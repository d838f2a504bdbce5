// Package docs_test runs the q examples of the manual as a reader would: each
// page's blocks in order, at one prompt. A line that ends in `/ => value` must
// come to have that value. The README and the tutorial have their shell steps run too.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/devbroker"
	"github.com/qkafka/qkafka/tests/qsession"
)

var (
	qBlock = regexp.MustCompile("(?ms)^```q\n(.*?)^```$")
	// A statement goes on over the lines that are indented.
	statement = regexp.MustCompile(`(?m)^[^\s/].*(\n[ \t].*)*`)
)

func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(qsession.Root(), "docs", "*.md"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, filepath.Join(qsession.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

func TestExamplesGiveWhatTheySay(t *testing.T) {
	for path, text := range pages(t) {
		blocks := qBlock.FindAllStringSubmatch(text, -1)
		if len(blocks) == 0 || slices.Contains(walkthroughs, filepath.Base(path)) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			broker, err := devbroker.Start(devbroker.Config{AutoCreate: true})
			require.NoError(t, err)
			t.Cleanup(broker.Close)
			q := qsession.Start(t, "DIR="+t.TempDir())
			for _, block := range blocks {
				for _, line := range statement.FindAllString(strings.ReplaceAll(block[1], "localhost:9092", broker.Addr()), -1) {
					run(q, line)
				}
			}
			require.NotContains(t, q.Stderr(), "signalled")
		})
	}
}

func run(q *qsession.Session, line string) {
	expression, want, checked := strings.Cut(line, " / => ")
	switch {
	case strings.HasPrefix(line, `\`):
		q.Do(`system"` + line[1:] + `"`)
	case checked:
		q.Eventually("(" + want + ")~" + expression)
	default:
		q.Do(line)
	}
}
