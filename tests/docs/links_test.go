package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```$")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(qsession.Root(), name))
	require.NoError(t, err)
	return string(text)
}

func TestLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	texts[filepath.Join(qsession.Root(), "CHANGELOG.md")] = read(t, "CHANGELOG.md")
	for path, text := range texts {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			assert.FileExists(t, target, "a link in %s", path)
			if match[2] != "" {
				assert.True(t, anchors(texts[target])[match[2]], "%s links to #%s, which %s lacks", path, match[2], target)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	_, manual, _ := strings.Cut(read(t, "README.md"), "## Manual")
	for path := range pages(t) {
		if name := filepath.Base(path); name != "README.md" {
			assert.True(t, strings.Contains(manual, "(docs/"+name+")"), "the README's table lacks %s", name)
		}
	}
}

// anchors names a page's headings as GitHub does. A repeated heading gains -1, -2 and so on.
func anchors(text string) map[string]bool {
	names := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		name := base
		for n := 1; names[name]; n++ {
			name = fmt.Sprint(base, "-", n)
		}
		names[name] = true
	}
	return names
}
