package registry_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
)

func TestTokensComeFromAnIssuerOrAFile(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		fmt.Fprintf(w, `{"access_token":"for-%s"}`, secret)
	}))
	defer issuer.Close()
	server, file := registrytest.Start(t), filepath.Join(t.TempDir(), "token")
	id := server.Add("s", registry.Avro, "A")
	server.Demand("Bearer for-right")
	withSecret := func(secret string) cfg {
		return cfg{
			registry.URLKey: server.URL, "bearer.auth.credentials.source": "OAUTHBEARER",
			"bearer.auth.issuer.endpoint.url": issuer.URL, "bearer.auth.client.id": "me", "bearer.auth.client.secret": secret,
		}
	}
	require.NoError(t, fetch(t, withSecret("right"), id))
	require.True(t, registry.IsUnavailable(fetch(t, withSecret("wrong"), id)))

	require.NoError(t, os.WriteFile(file, []byte("stale"), 0o600))
	client, err := registry.Take(cfg{registry.URLKey: server.URL, "bearer.auth.token.file": file})
	require.NoError(t, err)
	_, err = client.ByID(id, "")
	require.True(t, registry.IsUnavailable(err))
	require.NoError(t, os.WriteFile(file, []byte("for-right\n"), 0o600))
	_, err = client.ByID(id, "")
	require.NoError(t, err)
}
