package registry_test

import (
	"crypto/rand"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/registry/registrytest"
)

type cfg = map[string]string

func fetch(t *testing.T, given cfg, id int32) error {
	client, err := registry.Take(given)
	require.NoError(t, err)
	require.Empty(t, given, "keys left for librdkafka")
	_, err = client.ByID(id, "")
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
		schema, err := client.ByID(id, "")
		require.NoError(t, err)
		assert.Equal(t, []registry.Reference{{Name: "x/a", Text: "A"}, {Name: "b", Text: "B"}}, schema.References)
	}
	assert.Equal(t, 3, server.Requests())
}

func TestOnlyTheRegistrysWordMakesASchemaMissing(t *testing.T) {
	server, down := registrytest.StartOrForward(t), registrytest.Start(t)
	down.SetDown(true)
	assert.ErrorIs(t, fetch(t, cfg{registry.URLKey: down.URL + ", " + server.URL}, 1<<30), registry.ErrNotFound)
	assert.True(t, registry.IsUnavailable(fetch(t, cfg{registry.URLKey: server.URL + "/wrong"}, 7)))
}

func TestRegistryCredentialsAreSentAndNeverShown(t *testing.T) {
	server := registrytest.StartOrForward(t)
	schema, err := server.Client(t).Register(rand.Text(), registry.Avro, record("a"))
	require.NoError(t, err)
	id := schema.ID
	withUser := func(user string) cfg {
		return cfg{registry.URLKey: strings.Replace(server.URL, "//", "//"+user+"@", 1)}
	}
	server.Demand("Basic dTpw")
	assert.NoError(t, fetch(t, withUser("u:p"), id))
	assert.NoError(t, fetch(t, cfg{registry.URLKey: server.URL, "basic.auth.user.info": "u:p"}, id))
	refused := fetch(t, withUser("u:s3cret"), id)
	require.True(t, registry.IsUnavailable(refused))
	assert.NotContains(t, refused.Error(), "s3cret")
	server.Demand("Bearer t")
	assert.NoError(t, fetch(t, cfg{registry.URLKey: server.URL, "bearer.auth.token": "t"}, id))

	for _, bad := range []cfg{withUser("u:s3cret%"), withUser("u:1/s3cret"), {"basic.auth.user.info": "s3cret"}, {"schema.registry.uri": "s3cret"}} {
		_, err := registry.Take(bad)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "s3cret")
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

func record(field string) string {
	return `{"type":"record","name":"R","fields":[{"name":"` + field + `","type":"long","default":0}]}`
}

// jsonSchema has $schema, by which Apicurio tells what kind of schema it is.
func jsonSchema(title string) string {
	return `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","title":"` + title + `"}`
}

func TestRegistryGivesBackWhatWasRegistered(t *testing.T) {
	for kind, texts := range map[string][]string{
		registry.Avro:     {record("first"), record("second")},
		registry.Protobuf: {`syntax = "proto3"; message M { int64 first = 1; }`, `syntax = "proto3"; message M { int64 second = 2; }`},
		registry.JSON:     {jsonSchema("first"), jsonSchema("second")},
	} {
		t.Run(kind, func(t *testing.T) {
			server, subject := registrytest.StartOrForward(t), rand.Text()+"-value"
			_, err := server.Client(t).Latest(subject)
			require.ErrorIs(t, err, registry.ErrNotFound)
			for i, word := range []string{"first", "second"} {
				added, err := server.Client(t).Register(subject, kind, texts[i])
				require.NoError(t, err)
				found, err := server.Client(t).ByID(added.ID, subject)
				require.NoError(t, err)
				assert.Equal(t, kind, found.Kind)
				assert.Contains(t, found.Text, word)
				latest, err := server.Client(t).Latest(subject)
				require.NoError(t, err)
				assert.Equal(t, added.ID, latest.ID)
			}
		})
	}
}

func TestRegistryWithoutAGUIDSaysSo(t *testing.T) {
	old := registrytest.Start(t)
	old.DropGUIDs()
	for _, server := range []*registrytest.Server{old, registrytest.StartOrForward(t)} {
		_, err := server.Client(t).ByGUID([16]byte{9})
		assert.ErrorIs(t, err, registry.ErrNotFound)

		astray, err := registry.Take(cfg{registry.URLKey: server.URL + "/wrong"})
		require.NoError(t, err)
		_, err = astray.ByGUID([16]byte{9})
		assert.True(t, registry.IsUnavailable(err), "a wrong address must cost no message")
	}
}

func TestReferencesStayInTheirSchemasContext(t *testing.T) {
	server := registrytest.Start(t)
	server.Add("part", registry.Avro, "default")
	server.Add(":.eu:part", registry.Avro, "eu")
	id := server.Add(":.eu:whole", registry.Avro, "W", registrytest.Reference{Name: "P", Subject: "part", Version: 1})
	schema, err := server.Client(t).ByID(id, "whole")
	require.NoError(t, err)
	assert.Equal(t, []registry.Reference{{Name: "P", Text: "eu"}}, schema.References)
}
