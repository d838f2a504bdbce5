package token

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
)

// Credentials say where and how to ask for tokens.
type Credentials struct {
	URL, ID, Secret string
	// Scope is sent as it is, so it is escaped already.
	Scope   string
	TLS     *tls.Config
	Timeout time.Duration
}

// Endpoint gets tokens with client credentials, and renews each at four fifths of its life.
type Endpoint struct {
	credentials Credentials
	client      *http.Client

	// mu guards the rest. It is held during a request, so that callers share one.
	mu               sync.Mutex
	token            string
	err              error // of the last request
	renewAt, expires time.Time
}

// NewEndpoint connects to nothing.
func NewEndpoint(c Credentials) *Endpoint {
	return &Endpoint{credentials: c, client: &http.Client{
		Timeout:   c.Timeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: c.TLS},
		// The secret goes only where cfg says.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Token keeps to the old token, until that expires, if it gets no new one.
func (e *Endpoint) Token(ctx context.Context) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !time.Now().Before(e.renewAt) {
		e.renew(ctx)
	}
	if e.err != nil && !time.Now().Before(e.expires) {
		return "", e.err
	}
	return e.token, nil
}

func (e *Endpoint) renew(ctx context.Context) {
	token, expires, err := e.request(ctx)
	e.err = err
	switch {
	case err == nil:
		e.token, e.expires, e.renewAt = token, expires, time.Now().Add(time.Until(expires)/5*4)
	case ctx.Err() == nil: // a client that closed must not delay the others
		e.renewAt = time.Now().Add(time.Second)
	}
}

func (e *Endpoint) request(ctx context.Context) (token string, expires time.Time, _ error) {
	form := "grant_type=client_credentials"
	if e.credentials.Scope != "" {
		form += "&scope=" + e.credentials.Scope
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.credentials.URL, strings.NewReader(form))
	if err != nil {
		return "", expires, errors.New("the token endpoint is not a URL")
	}
	request.SetBasicAuth(e.credentials.ID, e.credentials.Secret)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return "", expires, fmt.Errorf("the token endpoint: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", expires, fmt.Errorf("the token endpoint answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	var answer struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, mostBytes)).Decode(&answer) != nil || !isWellFormed(answer.Token) {
		return "", expires, errors.New("the token endpoint's answer has no access_token")
	}
	expires = expiryOf(answer.Token)
	if expires.IsZero() {
		seconds, _ := answer.Seconds.Float64()
		if seconds <= 0 {
			seconds = 60 // its life is unknown, so ask again soon
		}
		expires = time.Now().Add(time.Duration(seconds * float64(time.Second)))
	}
	return answer.Token, expires, nil
}
