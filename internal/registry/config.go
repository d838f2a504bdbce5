package registry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qkafka/qkafka/internal/option"
)

// URLKey is the cfg key that names the registry.
const URLKey = "schema.registry.url"

const (
	keyPrefix      = "schema.registry."
	defaultTimeout = 3 * time.Second
)

// knownKeys are the cfg keys without keyPrefix. The prefix is optional for the auth keys.
var knownKeys = []string{"url", "request.timeout.ms", "basic.auth.credentials.source", "basic.auth.user.info",
	"bearer.auth.credentials.source", "bearer.auth.token", "bearer.auth.logical.cluster", "bearer.auth.identity.pool.id",
	"bearer.auth.token.file", "bearer.auth.issuer.endpoint.url", "bearer.auth.client.id", "bearer.auth.client.secret", "bearer.auth.scope",
	"ssl.ca.location", "ssl.certificate.location", "ssl.key.location"}

// IsKey reports whether a cfg key configures the registry, and not Kafka. The key may
// still be unknown.
func IsKey(key string) bool {
	return strings.HasPrefix(key, keyPrefix) || strings.HasPrefix(key, "basic.auth.") || strings.HasPrefix(key, "bearer.auth.")
}

// Take removes the registry's keys from cfg and returns the client that they
// describe, or nil if there are none. It connects to nothing.
func Take(cfg map[string]string) (*Client, error) {
	own := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(cfg)) {
		if !IsKey(key) {
			continue
		}
		short := strings.TrimPrefix(key, keyPrefix)
		if !slices.Contains(knownKeys, short) {
			return nil, fmt.Errorf("cfg %s: no such key; after %s come %s", option.Redacted(key), keyPrefix, strings.Join(knownKeys, ", "))
		}
		if earlier, twice := own[short]; twice && earlier != cfg[key] {
			return nil, fmt.Errorf("cfg %s: given twice, with different values", short)
		}
		own[short] = cfg[key]
		delete(cfg, key)
	}
	if len(own) == 0 {
		return nil, nil
	}
	header, headerErr := parseAuth(own, cfg)
	servers, urlErr := parseServers(own["url"])
	secure, tlsErr := parseTLS(own)
	timeout, timeoutErr := parseTimeout(own["request.timeout.ms"])
	tokens, tokensErr := parseTokenSource(own, timeout)
	if err := cmp.Or(urlErr, headerErr, tlsErr, timeoutErr, tokensErr); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, IdleConnTimeout: 10 * time.Second}
	client := &Client{}
	client.access.Store(&access{servers: servers, header: header, tokens: tokens, http: &http.Client{Transport: transport, Timeout: timeout}})
	return client, nil
}

// server keeps a URL's credentials apart, so that its address can be shown.
type server struct{ address, authorization string }

func parseServers(list string) ([]server, error) {
	var servers []server
	for text := range strings.SplitSeq(list, ",") {
		// The parser's own error would quote the password. An @ in the path is
		// the end of a password that holds a slash.
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery+u.Fragment != "" || strings.Contains(u.Path, "@") {
			return nil, fmt.Errorf("cfg %s: want http:// or https:// addresses with commas between, any password percent-encoded", URLKey)
		}
		var s server
		if u.User != nil {
			password, _ := u.User.Password()
			s.authorization, u.User = basic(u.User.Username()+":"+password), nil
		}
		s.address = strings.TrimRight(u.String(), "/")
		servers = append(servers, s)
	}
	return servers, nil
}

func basic(userInfo string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userInfo))
}

func parseAuth(own, kafka map[string]string) (http.Header, error) {
	userInfo, token := own["basic.auth.user.info"], own["bearer.auth.token"]
	switch source := strings.ToUpper(own["basic.auth.credentials.source"]); {
	case source == "SASL_INHERIT":
		userInfo = kafka["sasl.username"] + ":" + kafka["sasl.password"]
	case source != "" && source != "URL" && source != "USER_INFO":
		return nil, errors.New("cfg basic.auth.credentials.source: want URL, USER_INFO or SASL_INHERIT")
	case (source == "USER_INFO" || userInfo != "") && !strings.Contains(userInfo, ":"):
		return nil, errors.New("cfg basic.auth.user.info: want user:password")
	}
	header := http.Header{"Content-Type": {"application/vnd.schemaregistry.v1+json"}}
	switch {
	case userInfo != "" && token+own["bearer.auth.token.file"]+own["bearer.auth.issuer.endpoint.url"] != "":
		return nil, errors.New("cfg bearer.auth.token: cannot go with basic authentication")
	case userInfo != "":
		header.Set("Authorization", basic(userInfo))
	case token != "":
		header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	if cluster := own["bearer.auth.logical.cluster"]; cluster != "" {
		header.Set("Target-Sr-Cluster", cluster)
	}
	if pool := own["bearer.auth.identity.pool.id"]; pool != "" {
		header.Set("Confluent-Identity-Pool-Id", pool)
	}
	return header, nil
}

func parseTLS(own map[string]string) (*tls.Config, error) {
	config := &tls.Config{}
	if file := own["ssl.ca.location"]; file != "" {
		pem, err := os.ReadFile(file)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cfg %sssl.ca.location: want a readable file of PEM certificates", keyPrefix)
		}
	}
	if certificate, key := own["ssl.certificate.location"], own["ssl.key.location"]; certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(key, certificate))
		if err != nil {
			// The cause would quote a key that was given in place of its file.
			return nil, fmt.Errorf("cfg %sssl.certificate.location and ssl.key.location: want readable PEM files of a certificate and its unencrypted key", keyPrefix)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func parseTimeout(text string) (time.Duration, error) {
	if text == "" {
		return defaultTimeout, nil
	}
	ms, err := strconv.ParseInt(text, 10, 32)
	if err != nil || ms < 1 {
		return 0, fmt.Errorf("cfg %srequest.timeout.ms: want a positive whole number", keyPrefix)
	}
	return time.Duration(ms) * time.Millisecond, nil
}
