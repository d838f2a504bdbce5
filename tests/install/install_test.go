// Package install_test installs the last commit as a user would, from a clone that
// is then deleted, and runs the main job with no Go and no checkout to lean on.
package install_test

import (
	"cmp"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// run runs a program in a folder, and returns what it printed.
func run(t *testing.T, folder string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = folder, env, &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s %v: %s%s", program, args, output, &stderr)
	return string(output)
}

func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("*** NO %s FOUND: THIS INSTALL TEST IS SKIPPED ***", program)
	}
	return path
}

// pathWithoutGo returns a folder of the only programs that a user of a binary needs.
func pathWithoutGo(t *testing.T) string {
	folder := t.TempDir()
	for _, name := range []string{"sh", "gcc", "as", "ld", "pkg-config"} {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(folder, name)))
		}
	}
	return "PATH=" + folder
}

func TestInstalledFilesRunTheMainJob(t *testing.T) {
	git := need(t, "git")
	if _, err := os.Stat(filepath.Join(qsession.Root(), ".git")); err != nil {
		t.Skip("*** NOT A GIT CHECKOUT: THE INSTALL TESTS ARE SKIPPED ***")
	}
	work := t.TempDir()
	clone, prefix, qhome, unpacked := filepath.Join(work, "clone"), filepath.Join(work, "prefix"), filepath.Join(work, "qhome"), t.TempDir()
	run(t, work, nil, git, "clone", "--quiet", "file://"+filepath.Clean(qsession.Root()), clone)
	run(t, clone, nil, "make", "install", "install-q", "dist", "PREFIX="+prefix, "QHOME="+qhome)
	tarballs, err := filepath.Glob(filepath.Join(clone, "build", "*.tar.gz"))
	require.NoError(t, err)
	require.Len(t, tarballs, 1)
	run(t, unpacked, nil, "tar", "-xzf", tarballs[0], "--strip-components=1")
	requireCopies(t, clone, unpacked)
	require.NoError(t, os.RemoveAll(clone))

	path := pathWithoutGo(t)
	for name, root := range map[string]string{"tarball": unpacked, "make install": prefix} {
		t.Run(name+"/C", func(t *testing.T) { fromC(t, root, path) })
		t.Run(name+"/command", func(t *testing.T) { fromTheCommand(t, root, path) })
		t.Run(name+"/q", func(t *testing.T) { fromQ(t, filepath.Join(root, "share", "qkafka", "kafka.q"), path) })
		t.Run(name+"/licences", func(t *testing.T) { hasLicences(t, root) })
	}
	t.Run("make install-q", func(t *testing.T) { fromQ(t, "kafka.q", path, "QHOME="+qhome) })
}

// requireCopies checks that an installed tree has every q file, page and example of a checkout.
func requireCopies(t *testing.T, checkout, root string) {
	for _, file := range strings.Fields(run(t, checkout, nil, "git", "ls-files", "q/*.q")) {
		require.FileExists(t, filepath.Join(root, "share", "qkafka", filepath.Base(file)))
	}
	for _, file := range strings.Fields(run(t, checkout, nil, "git", "ls-files", "docs", "examples", "README.md", "CHANGELOG.md")) {
		require.FileExists(t, filepath.Join(root, "share", "doc", "qkafka", file))
	}
}

func hasLicences(t *testing.T, root string) {
	read := func(path string) string {
		content, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		return string(content)
	}
	for file, words := range map[string]string{
		"librdkafka/LICENSES.txt":                  "Magnus Edenhill",
		"openssl/LICENSE":                          "Version 2.0, January 2004",
		"curl/COPYING":                             "Daniel Stenberg",
		"zlib/LICENSE":                             "Jean-loup Gailly and Mark Adler",
		"zstd/LICENSE":                             "For Zstandard software",
		"divsufsort/LICENSE":                       "Yuta Mori",
		"github.com/klauspost/compress/s2/LICENSE": "Klaus Post",
		"github.com/confluentinc/confluent-kafka-go/v2/LICENSE": "Apache License",
	} {
		require.Contains(t, read("share/doc/qkafka/licenses/"+file), words, file)
	}
	for _, binary := range []string{"bin/qkafka", "lib/libqkafka.so"} {
		info, err := buildinfo.ReadFile(filepath.Join(root, binary))
		require.NoError(t, err)
		require.NotEmpty(t, info.Deps)
		for _, module := range info.Deps {
			require.DirExists(t, filepath.Join(root, "share/doc/qkafka/licenses", module.Path), binary)
		}
	}

	// A new bundle fails here, so that its licences are looked at again.
	library, notice := read("lib/libqkafka-rdkafka.so"), read("share/doc/qkafka/NOTICE")
	for name, pattern := range map[string]string{"OpenSSL": `OpenSSL (\d+\.\d+\.\d+) \d`, "libcurl": `libcurl/(\d[\d.]+)`, "zlib": ` deflate (\d[\d.]+)`} {
		version := regexp.MustCompile(pattern).FindStringSubmatch(library)
		require.NotNil(t, version, name)
		require.Contains(t, notice, name+" "+version[1]+" ")
	}
}

func fromC(t *testing.T, root, path string) {
	need(t, "pkg-config")
	b, folder := broker.Start(t), t.TempDir()
	env := []string{path, "PKG_CONFIG_PATH=" + filepath.Join(root, "lib", "pkgconfig")}
	source := filepath.Join(root, "share", "doc", "qkafka", "examples", "trades.c")
	run(t, folder, env, "sh", "-c", `gcc "$0" $(pkg-config --cflags --libs qkafka) -o trades`, source)
	require.Contains(t, run(t, folder, env, filepath.Join(folder, "trades"), b.Addr(), b.Topic(1), b.Group()), "MSFT 402.25 30\n")
}

func fromTheCommand(t *testing.T, root, path string) {
	b, folder, command := broker.Start(t), t.TempDir(), filepath.Join(root, "bin", "qkafka")
	topic, env := b.Topic(1), []string{path, "QKAFKA_BROKERS=" + b.Addr()}
	const trades = "sym,px\nAAPL,179.5\n"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "trades.csv"), []byte(trades), 0o600))
	run(t, folder, env, command, "pub", topic, "trades.csv")
	require.Equal(t, trades, run(t, folder, env, command, "read", topic, "--format", "csv", "--meta", "none"))

	changelog, err := os.ReadFile(filepath.Join(root, "share", "doc", "qkafka", "CHANGELOG.md"))
	require.NoError(t, err)
	latest := regexp.MustCompile(`(?m)^## (\d\S*)`).FindSubmatch(changelog)
	require.NotNil(t, latest)
	require.Contains(t, strings.Fields(run(t, folder, env, command, "--version")), string(latest[1]))
}

func fromQ(t *testing.T, script string, env ...string) {
	q, b, folder := need(t, cmp.Or(os.Getenv("Q"), "q")), broker.Start(t), t.TempDir()
	job := strings.NewReplacer("SCRIPT", script, "ADDRESS", b.Addr(), "GROUP", b.Group(), "TOPIC", b.Topic(1), "'", "`").Replace(`\l SCRIPT
h:.kafka.hopen (':pq:kafka:c1;'bootstrap.servers'group.id!("ADDRESS";"GROUP"))
sent:([] sym:'AAPL'MSFT; px:179.5 415.25); trade:0#sent
.kafka.append[h;'TOPIC;sent]
.kafka.sub[h;'TOPIC;'trade]
do[600;if[2>count trade;.kafka.poll[h;100]]]
-1 string trade~sent;
exit 0
`)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "job.q"), []byte(job), 0o600))
	require.Equal(t, "1\n", run(t, folder, env, q, "job.q"))
}
