package direct

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/kafka"
)

func TestTokensAreSharedRenewedAndKeptThroughAnOutage(t *testing.T) {
	var issued atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		assert.Equal(t, []string{"me", "s3cret", "client_credentials", "read write"}, []string{id, secret, r.FormValue("grant_type"), r.FormValue("scope")})
		claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Unix()+100))
		fmt.Fprintf(w, `{"access_token":"e30.%s.%d"}`, claims, issued.Add(1))
	}))
	defer server.Close()
	const prefix = "sasl.oauthbearer."
	config, err := kafka.NewConfig(map[string]string{
		prefix + "method": "oidc", prefix + "token.endpoint.url": server.URL + "?key=s3cret", prefix + "client.id": "me",
		prefix + "client.secret": "s3cret", prefix + "scope": "read write", prefix + "extensions": "logicalCluster=a, pool=b",
	})
	require.NoError(t, err)
	source, untranslated := newTokenSource(cfg{config, config.ConsumerValues(translatedKeys...)})
	require.Empty(t, untranslated)
	token := func() string {
		auth, err := source.auth(t.Context())
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"logicalCluster": "a", "pool": "b"}, auth.Extensions)
		return auth.Token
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
	_, err = source.auth(t.Context())
	require.ErrorContains(t, err, "Failed to acquire SASL OAUTHBEARER token")
	assert.NotContains(t, err.Error(), "s3cret")
}
