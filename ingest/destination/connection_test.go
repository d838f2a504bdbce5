package destination

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

var emptyNotes = qipc.Append(nil, qipc.Response, notes())

// mock admits one login, answers every call with reply, and returns its address.
func mock(t *testing.T, config *tls.Config, login string, reply []byte) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		if got, _ := bufio.NewReader(client).ReadString(0); got != login+"\x03\x00" {
			return
		}
		for _, err := client.Write([]byte{3}); err == nil; {
			if _, err = qsession.ReadMessage(client); err == nil {
				_, err = client.Write(reply)
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if config != nil {
				client = tls.Server(client, config)
			}
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	address := mock(t, nil, "ann:s3/cret", emptyNotes)
	connect(t, Config{URL: "kdb://ann:s3%2Fcret@" + address + "/t"})
	connect(t, Config{URL: "kdb://ann@" + address + "/t", Password: "s3/cret"})
	_, err := create(t, Config{URL: "kdb://ann:hunter2@" + address + "/t"}).Connect(t.Context())
	requireFinal(t, err, "refused the login")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestBadConfigsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, c := range []Config{
		{URL: "kbd://ann:hunter2@localhost:1/t"},
		{URL: "kdb://ann:hunter2@localhost/t"},
		{URL: "kdb://ann:hunter2/@localhost:1/t"},
		{URL: "kdb://ann:hunter2%@localhost:1/t"},
		{URL: "kdb://localhost:1"},
		{URL: "kdb://localhost:1/:t"},
		{URL: "kdb://localhost:1/t?password=hunter2"},
		{URL: "kdb://localhost:1/t", Function: "{x}"},
		{URL: "kdb://localhost:1/t", Format: "csv"},
		{URL: "file://"},
		{URL: "file://out", Format: "xml"},
		{URL: "file://out", Function: "upsert"},
	} {
		_, err := New(c)
		require.Error(t, err, c)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTLSVerifiesTheHost(t *testing.T) {
	// This is only a source of a certificate for 127.0.0.1.
	server := httptest.NewTLSServer(nil)
	server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	url := "kdb://" + mock(t, &tls.Config{Certificates: server.TLS.Certificates}, "", emptyNotes) + "/t"

	connect(t, Config{URL: url, TLS: true, CAFile: authority})
	_, err := create(t, Config{URL: url, TLS: true}).Connect(t.Context())
	requireFinal(t, err, "certificate")
	_, err = create(t, Config{URL: strings.Replace(url, "127.0.0.1", "localhost", 1), CAFile: authority}).Connect(t.Context())
	requireFinal(t, err, "not localhost")
}

// compressed gives a message in q's compressed form, with every byte a literal.
func compressed(message []byte) []byte {
	out := binary.LittleEndian.AppendUint32([]byte{1, message[1], 1, 0, 0, 0, 0, 0}, uint32(len(message)))
	for literals := range slices.Chunk(message[qipc.HeaderSize:], 8) {
		out = append(append(out, 0), literals...)
	}
	binary.LittleEndian.PutUint32(out[4:], uint32(len(out)))
	return out
}

func TestACompressedReplyIsFoundBehindAsyncMessages(t *testing.T) {
	reply := append(qipc.Append(nil, qipc.Async, table.String("1+1")), compressed(emptyNotes)...)
	_, target := connect(t, Config{URL: "kdb://" + mock(t, nil, "", reply) + "/t"})
	require.Equal(t, []string{"id", "note"}, target.Template.Names)
}

func TestASilentOrAbsentRemoteIsDown(t *testing.T) {
	for _, address := range []string{mock(t, nil, "", nil), broker.Unreachable(t)} {
		_, err := create(t, Config{URL: "kdb://" + address + "/t", Timeout: 100 * time.Millisecond}).Connect(t.Context())
		require.ErrorIs(t, err, ErrDown)
	}
}
