package direct

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// tokenSource gets OAuth tokens with client credentials. kgo asks for one for each
// connection, and again before the broker's session ends.
type tokenSource struct {
	client                     *http.Client
	endpoint, id, secret, form string
	extensions                 map[string]string

	// mu guards the rest. It is held during a request, so that connections share one.
	mu               sync.Mutex
	token            string
	err              error // of the last request
	renewAt, expires time.Time
}

func newTokenSource(c cfg) (source *tokenSource, untranslated string) {
	const prefix = "sasl.oauthbearer."
	if c.values[prefix+"method"] != "oidc" {
		return nil, prefix + "method"
	}
	endpoint, err := url.Parse(c.Given(prefix + "token.endpoint.url"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, prefix + "token.endpoint.url"
	}
	trusted, untranslated := c.authorities("https.ca")
	if untranslated != "" {
		return nil, untranslated
	}
	source = &tokenSource{
		client: &http.Client{
			Timeout: 30 * time.Second,
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: trusted.config(endpoint.Hostname(), true),
			},
			// The secret goes only where cfg says.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		endpoint: endpoint.String(), id: c.Given(prefix + "client.id"), secret: c.Given(prefix + "client.secret"),
		form: "grant_type=client_credentials", extensions: map[string]string{},
	}
	if scope := c.Given(prefix + "scope"); scope != "" {
		source.form += "&scope=" + scope // unescaped, as librdkafka sends it
	}
	for pair := range strings.SplitSeq(c.Given(prefix+"extensions"), ",") {
		name, value, found := strings.Cut(strings.TrimSpace(pair), "=")
		if found {
			source.extensions[name] = value
		} else if name != "" {
			return nil, prefix + "extensions"
		}
	}
	return source, ""
}

func (s *tokenSource) auth(ctx context.Context) (oauth.Auth, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !time.Now().Before(s.renewAt) {
		s.renew(ctx)
	}
	if s.err != nil && !time.Now().Before(s.expires) {
		//nolint:staticcheck // librdkafka's own words
		return oauth.Auth{}, fmt.Errorf("Failed to acquire SASL OAUTHBEARER token: %w", s.err)
	}
	return oauth.Auth{Token: s.token, Extensions: s.extensions}, nil
}

// renew keeps the old token if it gets no new one.
func (s *tokenSource) renew(ctx context.Context) {
	token, err := s.request(ctx)
	var expires time.Time
	if err == nil {
		expires, err = expiryOf(token)
	}
	s.err = err
	switch {
	case err == nil:
		s.token, s.expires, s.renewAt = token, expires, time.Now().Add(time.Until(expires)/5*4)
	case ctx.Err() == nil: // a client that closed must not delay the others
		s.renewAt = time.Now().Add(time.Second)
	}
}

// request's errors quote neither the URL nor the answer, which may hold secrets.
func (s *tokenSource) request(ctx context.Context) (string, error) {
	const mostBytes = 1 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint, strings.NewReader(s.form))
	if err != nil {
		return "", errors.New("sasl.oauthbearer.token.endpoint.url is not a URL")
	}
	request.SetBasicAuth(s.id, s.secret)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return "", fmt.Errorf("the token endpoint: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the token endpoint answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	var answer struct {
		Token string `json:"access_token"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, mostBytes)).Decode(&answer) != nil || answer.Token == "" {
		return "", errors.New("the token endpoint's answer has no access_token")
	}
	return answer.Token, nil
}

func expiryOf(token string) (time.Time, error) {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	var claims struct{ Exp float64 }
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}, errors.New("the token is not a JWT with an exp claim")
	}
	return time.Unix(int64(claims.Exp), 0), nil
}
