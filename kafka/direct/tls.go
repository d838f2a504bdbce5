package direct

import (
	"bytes"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// tlsClient makes TLS connections that trust no more than librdkafka's do.
type tlsClient struct {
	cfg cfg
	// last is what the files held when they could last be read.
	last atomic.Pointer[credentials]
}

type credentials struct {
	authorities
	own tls.Certificate // empty if there is none
}

func newTLSClient(c cfg) (client *tlsClient, untranslated string) {
	client = &tlsClient{cfg: c}
	return client, client.load()
}

// load reads cfg's certificates and key, or returns the key whose value Go cannot read.
func (t *tlsClient) load() (untranslated string) {
	trusted, untranslated := t.cfg.authorities("ssl.ca")
	if untranslated != "" {
		return untranslated
	}
	loaded := &credentials{authorities: trusted}
	certificate, certificateKey, certificateErr := t.cfg.pem("ssl.certificate")
	private, privateKey, privateErr := t.cfg.pem("ssl.key")
	switch {
	case certificateErr != nil, certificateKey != "" && privateKey == "":
		return certificateKey
	case privateErr != nil:
		return privateKey
	case privateKey != "":
		own, err := tls.X509KeyPair(certificate, private)
		if err != nil {
			return privateKey
		}
		loaded.own = own
	}
	t.last.Store(loaded)
	return ""
}

func (t *tlsClient) handshake(ctx context.Context, socket net.Conn, address string) (net.Conn, error) {
	t.load() // certificates are renewed while a service runs
	loaded := t.last.Load()
	host, _, _ := net.SplitHostPort(address) // it has been dialled
	config := &tls.Config{InsecureSkipVerify: true}
	if t.cfg.isOn("enable.ssl.certificate.verification") {
		config = loaded.config(host, t.cfg.values["ssl.endpoint.identification.algorithm"] != "none")
	}
	config.ServerName = host
	// Go would otherwise hold back a certificate whose issuer the broker does not list.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &loaded.own, nil }
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("SSL handshake failed: %w", err)
	}
	return conn, nil
}

// pem returns the text of NAME.pem or of the file or folder in NAME.location, and
// which key that is. Both are empty if cfg has neither.
func (c cfg) pem(name string) (text []byte, key string, err error) {
	inline, path := c.Given(name+".pem"), c.Given(name+".location")
	switch {
	case inline != "" && path != "":
		return nil, name + ".pem", errors.New("given both as text and as a file")
	case inline != "":
		return []byte(inline), name + ".pem", nil
	case path == "", path == "probe" && strings.HasSuffix(name, ".ca"):
		return nil, "", nil
	}
	text, err = readPEM(path)
	return text, name + ".location", err
}

// readPEM reads a file, or those in a folder that OpenSSL would: the ones named by `openssl rehash`.
func readPEM(path string) (text []byte, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return os.ReadFile(path)
	}
	for _, entry := range entries {
		if hashed, _ := filepath.Match(strings.Repeat("[0-9a-f]", 8)+".[0-9]*", entry.Name()); hashed {
			one, _ := os.ReadFile(filepath.Join(path, entry.Name())) // OpenSSL too passes over a broken link
			text = append(append(text, one...), '\n')
		}
	}
	return text, nil
}

// authorities are the certificates that a server's is checked against.
type authorities struct {
	roots         *x509.CertPool // nil for the system's
	intermediates []*x509.Certificate
}

func (c cfg) authorities(name string) (trusted authorities, untranslated string) {
	text, key, err := c.pem(name)
	if err != nil || key == "" {
		return trusted, key
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		// OpenSSL's other blocks, such as revocation lists, can take trust away.
		if block.Type != "CERTIFICATE" {
			return trusted, key
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		switch {
		case err != nil: // the rest of a bundle is still of use
		case bytes.Equal(certificate.RawIssuer, certificate.RawSubject):
			if trusted.roots == nil {
				trusted.roots = x509.NewCertPool()
			}
			trusted.roots.AddCert(certificate)
		default: // OpenSSL ends a chain only at a self-signed certificate
			trusted.intermediates = append(trusted.intermediates, certificate)
		}
	}
	if trusted.roots == nil {
		return trusted, key
	}
	return trusted, ""
}

// config replaces Go's check of a server, which cannot leave out the host name alone.
func (a authorities) config(host string, checksName bool) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		err := a.verify(state.PeerCertificates)
		if err == nil && checksName {
			err = verifyName(state.PeerCertificates[0], host)
		}
		if err != nil {
			return fmt.Errorf("certificate verify failed: %w", err)
		}
		return nil
	}}
}

func (a authorities) verify(presented []*x509.Certificate) error {
	options := x509.VerifyOptions{Roots: a.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range slices.Concat(a.intermediates, presented[1:]) {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := presented[0].Verify(options)
	if err == nil && slices.ContainsFunc(chains[0], hasWeakKey) {
		return errors.New("an RSA key has fewer than 2048 bits")
	}
	return err
}

func hasWeakKey(certificate *x509.Certificate) bool {
	key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
	return isRSA && key.N.BitLen() < 2048
}

// verifyName accepts the common name of a certificate that has no DNS names, as OpenSSL does.
func verifyName(certificate *x509.Certificate, host string) error {
	named := *certificate
	if len(named.DNSNames) == 0 && named.Subject.CommonName != "" {
		named.DNSNames = []string{named.Subject.CommonName}
	}
	return named.VerifyHostname(host)
}
