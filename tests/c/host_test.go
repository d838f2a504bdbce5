// Package c_test holds the library in build/ to qkafka.h, from hosts written in C.
// A host in testdata/ checks what it is given, and its test what the broker stored.
package c_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
)

const patience = 90 * time.Second

// root is the checkout, and programs a folder for the compiled hosts.
var root, programs string

func TestMain(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

func prepare() (err error) {
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if output, err := exec.Command("make", "-C", root).CombinedOutput(); err != nil {
		return fmt.Errorf("make: %w\n%s", err, output)
	}
	programs, err = os.MkdirTemp("", "qkafka-c-")
	return err
}

func built(name string) string { return filepath.Join(root, "build", name) }

// run returns all that a program wrote, and fails the test unless it succeeded.
func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), env...), time.Second
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %s:\n%s", program, strings.Join(args, " "), output)
	return string(output)
}

func cCompiler() string { return cmp.Or(os.Getenv("CC"), "gcc") }

func strictly(args ...string) []string {
	return append([]string{"-Wall", "-Wextra", "-Werror", "-I", built("")}, args...)
}

var compiling sync.Mutex

// compile builds testdata/host.c once. Only the host named dlopen is not linked with the library.
func compile(t *testing.T, host string) string {
	t.Helper()
	compiling.Lock()
	defer compiling.Unlock()
	program := filepath.Join(programs, host)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	link := []string{"-L", built(""), "-lqkafka", "-Wl,-rpath," + built("")}
	if host == "dlopen" {
		link = []string{"-ldl"}
	}
	run(t, nil, cCompiler(), append(strictly("-g", "-pthread", "-o", program, "testdata/"+host+".c"), link...)...)
	return program
}

// scene is what a host runs against. Its topics have two partitions.
type scene struct {
	*broker.Broker
	t                            *testing.T
	address, group, topic, other string
	env                          []string
}

// newScene puts values in partition 0 of the topic.
func newScene(t *testing.T, values ...string) *scene {
	t.Parallel()
	b := broker.Start(t)
	s := &scene{Broker: b, t: t, address: b.Addr(), group: b.Group(), topic: b.Topic(2), other: b.Topic(2)}
	if len(values) > 0 {
		b.Produce(s.topic, 0, values...)
	}
	return s
}

func sceneWithNoBroker(t *testing.T) *scene {
	t.Parallel()
	return &scene{t: t, address: broker.Unreachable(t), group: "group", topic: "topic"}
}

var (
	threeRows = []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}
	oneBadRow = []string{`{"n":1}`, `bad`, `{"n":3}`}
)

func (s *scene) run(program string, args ...string) string {
	s.t.Helper()
	return run(s.t, append(s.env, "BROKERS="+s.address, "GROUP="+s.group, "TOPIC="+s.topic, "OTHER_TOPIC="+s.other,
		"QKAFKA_LIB="+built("libqkafka.so")), program, args...)
}

// play runs one scenario of a host, which exits with an error if any of its checks fails.
func (s *scene) play(host, scenario string) string {
	s.t.Helper()
	return s.run(compile(s.t, host), scenario)
}

// wantCommitted checks partition 0 of the topic, where 0 is also no commit.
func (s *scene) wantCommitted(offset int64) {
	s.t.Helper()
	require.Equal(s.t, offset, s.Committed(s.group, s.topic)[0])
}
