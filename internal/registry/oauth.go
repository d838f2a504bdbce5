package registry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/qkafka/qkafka/internal/token"
)

// parseTokenSource returns where bearer tokens come from, or nil for a fixed token or none.
func parseTokenSource(own map[string]string, timeout time.Duration) (token.Source, error) {
	const prefix = "bearer.auth."
	fixed, file, endpoint := own[prefix+"token"], own[prefix+"token.file"], own[prefix+"issuer.endpoint.url"]
	source := strings.ToUpper(own[prefix+"credentials.source"])
	switch {
	case fixed != "" && file+endpoint != "", file != "" && endpoint != "":
		return nil, errors.New("cfg bearer.auth: want only one of token, token.file and issuer.endpoint.url")
	case source != "" && (source != "STATIC_TOKEN" || fixed+file == "") && (source != "OAUTHBEARER" || endpoint+file == ""):
		return nil, errors.New("cfg bearer.auth.credentials.source: want STATIC_TOKEN, with bearer.auth.token, or OAUTHBEARER, with bearer.auth.issuer.endpoint.url")
	case file != "":
		return token.OpenFile(prefix+"token.file", file)
	case endpoint == "" && own[prefix+"client.id"]+own[prefix+"client.secret"] == "":
		return nil, nil
	}
	credentials := token.Credentials{
		URL: endpoint, ID: own[prefix+"client.id"], Secret: own[prefix+"client.secret"], Scope: url.QueryEscape(own[prefix+"scope"]), Timeout: timeout,
	}
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("cfg bearer.auth.issuer.endpoint.url: want an http:// or https:// address")
	}
	if credentials.ID == "" || credentials.Secret == "" {
		return nil, errors.New("cfg bearer.auth.issuer.endpoint.url: needs bearer.auth.client.id and bearer.auth.client.secret")
	}
	// A public issuer often serves a registry that has a private authority, so both are trusted.
	if pem, err := os.ReadFile(own["ssl.ca.location"]); err == nil {
		system, _ := x509.SystemCertPool()
		credentials.TLS = &tls.Config{RootCAs: cmp.Or(system, x509.NewCertPool())}
		credentials.TLS.RootCAs.AppendCertsFromPEM(pem)
	}
	return token.NewEndpoint(credentials), nil
}
