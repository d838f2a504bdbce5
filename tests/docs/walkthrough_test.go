package docs_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/qsession"
)

// walkthroughs are the pages that start their own broker, and mix shell steps with q.
var walkthroughs = []string{"README.md", "tutorial.md"}

var (
	// A step is a block of sh or q. A text block just after it is what it prints.
	step      = regexp.MustCompile("(?ms)^```(sh|q)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")
	listening = regexp.MustCompile(`listening on (\S+)\n`)
)

// reader follows a page with two terminals. It changes only the broker's port and the database's folder.
type reader struct {
	t      *testing.T
	shell  *shell
	q      *qsession.Session
	broker string
	db     string
}

func follow(t *testing.T, page string) (r *reader, steps [][]string) {
	t.Parallel()
	// Starting q runs make, so it comes first.
	r = &reader{t: t, q: qsession.Start(t), shell: startShell(t), db: filepath.Join(t.TempDir(), "db")}
	steps = step.FindAllStringSubmatch(pages(t)[filepath.Join(qsession.Root(), page)], -1)
	require.NotEmpty(t, steps)
	for _, s := range steps {
		if s[1] == "q" {
			r.typeInQ(s[2])
		} else {
			r.typeInShell(s[2], s[3])
		}
	}
	return r, steps
}

func (r *reader) localize(text string) string {
	return strings.NewReplacer("--port 9092", "--port 0", "localhost:9092", r.broker, "build/tutorial-db", r.db).Replace(text)
}

func (r *reader) typeInQ(block string) {
	for _, line := range statement.FindAllString(r.localize(block), -1) {
		if !strings.Contains(line, "kill -9") {
			run(r.q, line)
			continue
		}
		r.q.Type(line)
		require.Equal(r.t, -1, r.q.Wait(), "q should die of a signal")
		r.q = qsession.Start(r.t)
	}
	require.NotContains(r.t, r.q.Stderr(), "signalled")
}

func (r *reader) typeInShell(block, want string) {
	if strings.HasPrefix(block, "make ") {
		_, block, _ = strings.Cut(block, "\n")
	}
	if start, rest, found := strings.Cut(block, " &\n"); found && strings.Contains(start, "qkafka broker") {
		r.shell.run(r.localize(start) + " &")
		r.await(func() bool { return listening.MatchString(r.shell.printed("out")) })
		r.broker = listening.FindStringSubmatch(r.shell.printed("out"))[1]
		block = rest
	}
	if block == "" {
		return
	}
	if want == "" {
		r.shell.run(r.localize(block))
		return
	}
	// A step that prints only reads, so it can be repeated until a background job has done its part.
	r.await(func() bool {
		r.shell.run(r.localize(block))
		return r.shell.printed("out") == want
	})
}

func (r *reader) await(done func() bool) {
	for deadline := time.Now().Add(qsession.Patience); !done(); time.Sleep(50 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "the last step printed:\n%s%s", r.shell.printed("out"), r.shell.printed("err"))
	}
}

func TestTutorialCanBeFollowed(t *testing.T) {
	r, _ := follow(t, "docs/tutorial.md")
	r.shell.run("wait") // its last step must have stopped every job
	require.NoDirExists(t, r.db)
}

func TestReadmeIsRightAfterARestartToo(t *testing.T) {
	r, steps := follow(t, "README.md")
	r.q.Type("exit 0")
	require.Zero(t, r.q.Wait())
	r.q = qsession.Start(t)
	for _, s := range steps {
		if s[1] == "q" {
			r.typeInQ(s[2])
		}
	}
}
