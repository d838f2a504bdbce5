package registry_test

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table/registry"
	"github.com/qkafka/qkafka/table/registry/registrytest"
)

type cfg = map[string]string

func fetch(t *testing.T, given cfg, id int32) error {
	client, err := registry.Take(given)
	require.NoError(t, err)
	require.Empty(t, given, "keys left for librdkafka")
	_, err = client.ByID(id)
	return err
}

func TestReferencesComeOnceInOrderDespiteACycle(t *testing.T) {
	server := registrytest.Start(t)
	to := func(name string) registrytest.Reference {
		return registrytest.Reference{Name: name, Subject: name, Version: 1}
	}
	server.Add("x/a", registry.Avro, "A", to("b"))
	server.Add("b", registry.Avro, "B", to("x/a"))
	id, client := server.Add("c", registry.Avro, "C", to("b"), to("x/a")), server.Client(t)
	for range 2 {
		schema, err := client.ByID(id)
		require.NoError(t, err)
		assert.Equal(t, []registry.Reference{{Name: "x/a", Text: "A"}, {Name: "b", Text: "B"}}, schema.References)
	}
	assert.Equal(t, 3, server.Requests())
}

func TestOnlyTheRegistrysWordMakesASchemaMissing(t *testing.T) {
	server, down := registrytest.Start(t), registrytest.Start(t)
	down.SetDown(true)
	assert.ErrorIs(t, fetch(t, cfg{registry.URLKey: down.URL + ", " + server.URL}, 7), registry.ErrNotFound)
	assert.True(t, registry.IsUnavailable(fetch(t, cfg{registry.URLKey: server.URL + "/wrong"}, 7)))
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	server := registrytest.Start(t)
	id := server.Add("s", registry.Avro, "A")
	withUser := func(user string) cfg {
		return cfg{registry.URLKey: strings.Replace(server.URL, "//", "//"+user+"@", 1)}
	}
	server.Demand("Basic dTpw")
	assert.NoError(t, fetch(t, withUser("u:p"), id))
	assert.NoError(t, fetch(t, cfg{registry.URLKey: server.URL, "basic.auth.user.info": "u:p"}, id))
	refused := fetch(t, withUser("u:secret"), id)
	require.True(t, registry.IsUnavailable(refused))
	assert.NotContains(t, refused.Error(), "secret")
	server.Demand("Bearer t")
	assert.NoError(t, fetch(t, cfg{registry.URLKey: server.URL, "bearer.auth.token": "t"}, id))

	for _, bad := range []cfg{withUser("u:secret%"), withUser("u:1/secret"), {"basic.auth.user.info": "secret"}, {"schema.registry.uri": "secret"}} {
		_, err := registry.Take(bad)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTLSTrustsOnlyTheGivenAuthority(t *testing.T) {
	var server registrytest.Server
	id, secure := server.Add("s", registry.Avro, "A"), httptest.NewTLSServer(server.Handler())
	defer secure.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	assert.NoError(t, fetch(t, cfg{registry.URLKey: secure.URL, "schema.registry.ssl.ca.location": file}, id))
	assert.True(t, registry.IsUnavailable(fetch(t, cfg{registry.URLKey: secure.URL}, id)))
}
