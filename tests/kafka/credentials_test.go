package kafka

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	user     = "trader"
	password = "right-s3cret"
	audience = "kafka"
)

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// identity is a certificate for the loopback address, and its key.
type identity struct {
	certificate *x509.Certificate
	key         *rsa.PrivateKey
	// Kafka takes both from one PEM file, and librdkafka can.
	certificateFile, bothFile string
}

// newIdentity makes an authority if issuer is nil.
func newIdentity(t *testing.T, name string, issuer *identity, changes ...func(*x509.Certificate)) *identity {
	id := &identity{key: newKey(t), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	for _, change := range changes {
		change(id.certificate)
	}
	if issuer == nil {
		issuer = id
	}
	signed, err := x509.CreateCertificate(rand.Reader, id.certificate, issuer.certificate, id.key.Public(), issuer.key)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(id.key)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	id.certificateFile = writeFile(t, certificate)
	id.bothFile = writeFile(t, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...))
	return id
}

// serveTokens starts an OAuth token endpoint that knows the one user. It returns
// its URL, and that of the keys that verify its tokens.
func serveTokens(t *testing.T) (tokenURL, keysURL string) {
	key, encode := newKey(t), base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, secret, _ := r.BasicAuth(); name != user || secret != password {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		now := time.Now().Unix()
		token := encode([]byte(`{"alg":"RS256","kid":"only"}`)) + "." +
			encode(fmt.Appendf(nil, `{"sub":%q,"aud":%q,"iat":%d,"exp":%d}`, user, audience, now, now+3600))
		digest := sha256.Sum256([]byte(token))
		signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		assert.NoError(t, err)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s.%s"}`, token, encode(signature))
	}))
	t.Cleanup(server.Close)
	keys := fmt.Appendf(nil, `{"keys":[{"kty":"RSA","kid":"only","n":%q,"e":%q}]}`,
		encode(key.N.Bytes()), encode(big.NewInt(int64(key.E)).Bytes()))
	return server.URL, "file://" + writeFile(t, keys)
}
