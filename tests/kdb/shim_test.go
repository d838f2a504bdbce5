// Package kdb_test checks the kdb+ side without kdb+: the shim against a C host
// that supplies the k.h functions, and kafka.q's kdb+ branch on peachq.
package kdb_test

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

func compile(t *testing.T, source string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "built")
	args := append([]string{"-Wall", "-Wextra", "-Werror", "-g", "-o", out, filepath.Join("testdata", source), "-ldl"}, flags...)
	output, err := exec.Command(cmp.Or(os.Getenv("CC"), "gcc"), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return out
}

// host is testdata/host.c, running under AddressSanitizer.
type host struct {
	t      *testing.T
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr strings.Builder
}

func startHost(t *testing.T) *host {
	output, err := exec.Command("make", "-C", qsession.Root()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	program := compile(t, "host.c", "-fsanitize=address", "-rdynamic")
	h := &host{t: t, cmd: exec.CommandContext(t.Context(), program, filepath.Join(qsession.Root(), "build", "libqkafka.so"))}
	// The host counts its own objects, and the leak checker cannot see into Go's heap.
	h.cmd.Env, h.cmd.Stderr = append(os.Environ(), "ASAN_OPTIONS=detect_leaks=0"), &h.stderr
	h.in, err = h.cmd.StdinPipe()
	require.NoError(t, err)
	out, err := h.cmd.StdoutPipe()
	require.NoError(t, err)
	h.out = bufio.NewReader(out)
	require.NoError(t, h.cmd.Start())
	return h
}

// ask returns the answer's bytes, and whether it is a signal.
func (h *host) ask(kind byte, body []byte) (answer []byte, signalled bool) {
	h.t.Helper()
	_, err := h.in.Write(append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...))
	require.NoError(h.t, err)
	var head [5]byte
	_, err = io.ReadFull(h.out, head[:])
	require.NoError(h.t, err)
	answer = make([]byte, binary.LittleEndian.Uint32(head[1:]))
	_, err = io.ReadFull(h.out, answer)
	require.NoError(h.t, err)
	return answer, head[0] == 'e'
}

// call does what .kafka.i.call does, and returns (ok;result).
func (h *host) call(operation string, args ...table.Value) (bool, table.Value) {
	h.t.Helper()
	request := table.Of(append([]table.Value{table.Sym(operation), table.IntAtom(table.Long, 30_000)}, args...)...)
	answer, signalled := h.ask('c', qipc.Append(nil, qipc.Async, request))
	require.False(h.t, signalled)
	if len(answer) == 0 {
		return true, nil
	}
	reply, err := qipc.Decode(answer)
	require.NoError(h.t, err)
	return item(reply, 0) == table.BoolAtom(true), item(reply, 1)
}

func (h *host) mustCall(operation string, args ...table.Value) table.Value {
	h.t.Helper()
	ok, result := h.call(operation, args...)
	why, _ := table.Text(result)
	require.True(h.t, ok, "%s: %s", operation, why)
	return result
}

// end checks that the host exits cleanly, with every object freed, having written only these lines.
func (h *host) end(watches int, lines ...string) {
	h.t.Helper()
	require.NoError(h.t, h.in.Close())
	require.NoError(h.t, h.cmd.Wait(), h.stderr.String())
	require.Equal(h.t, strings.Join(append(lines, "0 objects alive, "+strconv.Itoa(watches)+" watches\n"), "\n"), h.stderr.String())
}

func item(list table.Value, i int) table.Value { return list.(*table.Vector).At(i) }

func TestShimRefusesWhatIsNotARequest(t *testing.T) {
	h := startHost(t)
	answer, signalled := h.ask('t', nil)
	require.True(t, signalled)
	require.Equal(t, "type", string(answer))
	for _, bytes := range []string{"", "\x01", "\x01\x00\x00\x00\xff\xff\xff\x7f"} {
		answer, _ = h.ask('c', []byte(bytes))
		require.Contains(t, string(answer), "an argument cannot be passed")
	}
	ok, why := h.call("offsets", table.IntAtom(table.Int, 99))
	require.False(t, ok)
	require.Equal(t, table.String("conn"), why)
	h.end(0)
}

func TestShimWakesTheHostThroughSd1AndFreesEveryObject(t *testing.T) {
	b := broker.Start(t)
	topic, group := b.Topic(1), b.Group()
	b.Produce(topic, 0, `{"px":1.5}`)
	h := startHost(t)
	h.ask('w', nil)
	h.ask('w', nil) // as after a reload

	h.mustCall("check", table.Sym(":pq:kafka:c1"), table.NewDict([]string{"bootstrap.servers", "group.id"}, table.Sym(b.Addr()), table.Sym(group)))
	opened := h.mustCall("open")
	address := strings.SplitN(item(opened, 1).(table.Atom).Data, ":", 4)
	answer, _ := h.ask('h', []byte(address[2]+" "+address[3]))
	fd, err := strconv.Atoi(string(answer))
	require.NoError(t, err)
	id, handle := item(opened, 0), table.IntAtom(table.Int, int64(fd))
	h.mustCall("attach", id, handle)
	target := table.Of(table.Sym("rows"), table.Sym(""), table.Sym(""), nil, nil)
	h.mustCall("sub", handle, table.Sym(topic), table.Of(target), nil, table.NewDict([]string{"name"}, table.Sym("sub")))

	answer, _ = h.ask('s', nil)
	require.Equal(t, ".kafka.i.wake 0", string(answer))
	require.Equal(t, id, item(h.mustCall("wake", table.IntAtom(table.Long, 0)), 0))
	event := h.mustCall("next", id).(*table.Vector)
	rows := item(item(event.At(event.Len()-1), 0), 1).(*table.Table)
	require.Equal(t, []float64{1.5}, table.View[float64](rows.Column("px")))
	h.mustCall("finish", table.IntAtom(table.Long, 1), nil)

	h.end(1)
	require.Equal(t, map[int32]int64{0: 1}, b.Committed(group, topic), "exit commits")
}

func TestShimTellsWhyAWakeFailedOnce(t *testing.T) {
	h := startHost(t)
	h.ask('w', nil)
	for _, signal := range []string{"noupdate", "noupdate", "wsfull"} {
		h.ask('f', []byte(signal))
	}
	h.end(1, "kafka delivery to the targets signalled 'noupdate", "kafka delivery to the targets signalled 'wsfull")
}
