package q_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

// keywords are the names that kdb+ 4.1 refuses to assign. Other hosts are laxer.
var keywords = strings.Fields(`abs acos aj aj0 ajf ajf0 all and any asc asin asof atan attr avg avgs bin binr by ceiling cols cor cos
	count cov cross csv cut delete deltas desc dev differ distinct div do dsave each ej ema enlist eval except exec exit exp fby fills
	first fkeys flip floor from get getenv group gtime hclose hcount hdel hopen hsym iasc idesc if ij ijf in insert inter inv key keys
	last like lj ljf load log lower lsq ltime ltrim mavg max maxs mcount md5 mdev med meta min mins mmax mmin mmu mod msum neg next not
	null or over parse peach pj prd prds prev prior rand rank ratios raze read0 read1 reciprocal reval reverse rload rotate rsave rtrim
	save scan scov sdev select set setenv show signum sin sqrt ss ssr string sublist sum sums sv svar system tables tan til trim type
	uj ujf ungroup union update upper upsert value var view views vs wavg where while within wj wj1 wsum ww xasc xbar xcol xcols xdesc
	xexp xgroup xkey xlog xprev xrank`)

var (
	stringsAndComments = regexp.MustCompile(`(?m)"(?:\\.|[^"\\])*"|(?:^|\s)/.*$`)
	parameters         = regexp.MustCompile(`\{\[([^\]]*)\]`)
	assigned           = regexp.MustCompile("(?:^|[^\\w.`])([a-zA-Z]\\w*)[+,|&-]?:")
)

func TestSourceKeepsToKdbRules(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(qsession.Root(), "[qe]*", "*.q"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotRegexp(t, `(?m)^[/\\]\s*$`, string(source), "%s: a lone slash comments out what follows", file)
		code := stringsAndComments.ReplaceAllString(string(source), " ")
		assert.False(t, regexp.MustCompile(`(?m)^[}\])]`).MatchString(code), "%s: an unindented line starts a new statement", file)
		var names []string
		for _, match := range parameters.FindAllStringSubmatch(code, -1) {
			list := strings.Split(match[1], ";")
			assert.LessOrEqual(t, len(list), 8, "%s: %s", file, match[0])
			names = append(names, list...)
		}
		for _, match := range assigned.FindAllStringSubmatch(code, -1) {
			names = append(names, match[1])
		}
		for _, name := range names {
			assert.False(t, slices.Contains(keywords, strings.TrimSpace(name)), "%s: %s is a keyword", file, name)
		}
	}
}
