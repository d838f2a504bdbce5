package token

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func jwt(life int64) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Unix()+life)) + ".s3cret"
}

func TestTokensAreSharedRenewedAndKeptThroughAnOutage(t *testing.T) {
	for _, answer := range []string{`{"access_token":"` + jwt(100) + `%d"}`, `{"access_token":"opaque%d","expires_in":100}`} {
		var issued atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id, secret, _ := r.BasicAuth()
			assert.Equal(t, []string{"me", "s3cret", "client_credentials", "read write"}, []string{id, secret, r.FormValue("grant_type"), r.FormValue("scope")})
			fmt.Fprintf(w, answer, issued.Add(1))
		}))
		source := NewEndpoint(Credentials{URL: server.URL + "?key=s3cret", ID: "me", Secret: "s3cret", Scope: "read write"})
		token := func() string {
			token, err := source.Token(t.Context())
			require.NoError(t, err)
			return token
		}

		first := token()
		assert.Equal(t, first, token())
		assert.InDelta(t, 20, source.expires.Sub(source.renewAt).Seconds(), 10)
		source.renewAt = time.Now()
		second := token()
		assert.NotEqual(t, first, second)

		server.Close()
		source.renewAt = time.Now()
		assert.Equal(t, second, token())
		source.expires = time.Now()
		_, err := source.Token(t.Context())
		require.ErrorContains(t, err, "the token endpoint")
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestAFileIsReadAgainAndItsFaultsShowNoToken(t *testing.T) {
	path, signed := filepath.Join(t.TempDir(), "s3cret"), jwt(100)
	write := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	refused := func(why string) {
		_, err := OpenFile("key", path)
		require.ErrorContains(t, err, why)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	refused("no such file")
	write("Bearer s3cret")
	refused("one token")
	write(jwt(-5))
	refused("expired")

	write("first\n")
	file, err := OpenFile("key", path)
	require.NoError(t, err)
	for _, step := range [][2]string{{"", "first"}, {"second", "second"}, {signed, signed}} {
		write(step[0])
		token, err := file.Token(t.Context())
		require.NoError(t, err)
		assert.Equal(t, step[1], token)
	}
}
