package c_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMainJobRunsThroughDlopen(t *testing.T) {
	s := newScene(t)
	s.play("dlopen", "main_job")
	committed := s.Committed(s.group, s.topic)
	require.EqualValues(t, 100_000, committed[0]+committed[1])
}

func TestLibraryExportsTheHeadersFunctionsAndOnlyItsOwnNames(t *testing.T) {
	library, err := elf.Open(built("libqkafka.so"))
	require.NoError(t, err)
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	require.NoError(t, err)
	var exported []string
	for _, symbol := range symbols {
		ofQ := strings.HasPrefix(symbol.Name, "qk_q_") || strings.HasPrefix(symbol.Name, "qk_kdb_")
		if symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && !ofQ {
			exported = append(exported, symbol.Name)
		}
	}

	header, err := os.ReadFile(built("qkafka.h"))
	require.NoError(t, err)
	var declared []string
	for _, match := range regexp.MustCompile(`(?m)^\w[\w ]*[ *](qk_\w+)\(`).FindAllSubmatch(header, -1) {
		declared = append(declared, string(match[1]))
	}
	require.Contains(t, declared, "qk_open")
	require.ElementsMatch(t, declared, exported)
}

func TestHeaderCompilesAndLinks(t *testing.T) {
	for _, tc := range []struct{ compiler, language, standard string }{
		{cCompiler(), "c", "c99"}, {"g++", "c++", "c++11"},
	} {
		t.Run(tc.standard, func(t *testing.T) {
			if _, err := exec.LookPath(tc.compiler); err != nil {
				t.Skipf("there is no %s", tc.compiler)
			}
			program := filepath.Join(t.TempDir(), "version")
			run(t, nil, tc.compiler, strictly("-pedantic", "-std="+tc.standard, "-x", tc.language, "testdata/version.c",
				"-o", program, "-L", built(""), "-lqkafka", "-Wl,-rpath,"+built(""))...)
			require.Regexp(t, `^\d+\.\d+\.\d+`, run(t, nil, program))
		})
	}
}

func TestTradesExamplePrintsItsRows(t *testing.T) {
	s := newScene(t)
	lines := strings.Split(strings.TrimSpace(s.run(built("examples/trades"), s.address, s.topic, s.group)), "\n")
	require.ElementsMatch(t, []string{"AAPL 189.50 100", "MSFT 402.25 30", "IBM 171.00 5"}, lines)
}

const demoStory = `(?s)2 rows, topic flowing.*errcb decode: .* offset 2: column px.*2 rows, topic paused` +
	`.*reject_errors: {"sym":"IBM".*3 rows, topic flowing.*AAPL +189.50 +100\nMSFT +402.25 +30\nNVDA +880.75 +12\n`

func TestDemoShowsTheHoldAndTheRecovery(t *testing.T) {
	s := newScene(t)
	require.Regexp(t, demoStory, s.run(built("examples/demo"), s.address, s.topic, s.group))
	s.wantCommitted(4)
}

// The broker shares the script's stderr, so run would fail if it were left running.
func TestDemoScriptUsesCWhereThereIsNoQ(t *testing.T) {
	t.Parallel()
	noQ := "Q=" + filepath.Join(t.TempDir(), "q")
	require.Regexp(t, demoStory, run(t, []string{noQ}, filepath.Join(root, "examples/demo.sh")))
}

func TestTablesOfEveryTypeCrossToAndFromPyarrow(t *testing.T) {
	python := os.Getenv("QKAFKA_TEST_PYTHON")
	if python == "" {
		t.Skip("*** SKIPPED: set QKAFKA_TEST_PYTHON to a Python that has pyarrow ***")
	}
	s := newScene(t)
	s.run(python, "testdata/arrow_host.py")
	require.Equal(t, []string{`{"sym":"AAPL","px":1.5,"sizes":[1,2]}`, `{"sym":null,"px":null,"sizes":[3]}`}, s.Values(s.other))
}
