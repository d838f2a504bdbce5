package registry

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/goccy/go-json"
)

const maxResponseSize = 32 << 20

// UnavailableError says that the registry is down or denies access. No Kafka message is to
// blame, and a later call may succeed.
type UnavailableError struct {
	Address string // without credentials
	Err     error
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("schema registry %s: %v", e.Address, e.Err)
}

func (e *UnavailableError) Unwrap() error { return e.Err }

// IsUnavailable reports whether err is, or wraps, an UnavailableError.
func IsUnavailable(err error) bool {
	var unavailable *UnavailableError
	return errors.As(err, &unavailable)
}

// ErrNotFound means that the registry answered that it has no such schema, subject or
// version.
var ErrNotFound = errors.New("the schema registry does not have it")

var (
	errNoSuchPath = errors.New("HTTP 404 Not Found")
	errForbidden  = errors.New("HTTP 403 Forbidden")
	errNoGUIDs    = fmt.Errorf("%w: it knows no schema by GUID, as Confluent's does from version 8", ErrNotFound)
)

// call tries each server in turn until one answers, starting with the one that answered
// last.
func (c *Client) call(method, path string, body []byte, answer *responseBody) (err error) {
	a := c.access.Load()
	first := int(a.preferred.Load())
	for i := range a.servers {
		at := (first + i) % len(a.servers)
		err = a.callServer(a.servers[at], method, path, body, answer)
		if errors.Is(err, errNoSuchPath) && strings.HasPrefix(path, guidsPath) && a.isRegistry(a.servers[at]) {
			return errNoGUIDs
		}
		if !IsUnavailable(err) {
			a.preferred.Store(int32(at))
			break
		}
	}
	return err
}

// isRegistry reports whether a server answers as a registry does. A proxy or a wrong
// address gives a plain 404 for every path.
func (a *access) isRegistry(s server) bool {
	return !IsUnavailable(a.callServer(s, http.MethodGet, idsPath+"1", nil, &responseBody{}))
}

func (a *access) callServer(s server, method, path string, body []byte, answer *responseBody) error {
	unavailable := func(cause error) error {
		if withURL, ok := errors.AsType[*url.Error](cause); ok {
			cause = withURL.Err
		}
		return &UnavailableError{s.address, cause}
	}
	request, err := http.NewRequest(method, s.address+path, bytes.NewReader(body))
	if err != nil {
		return unavailable(err)
	}
	request.Header = a.header.Clone()
	if a.tokens != nil {
		token, err := a.tokens.Token(request.Context())
		if err != nil {
			return &UnavailableError{s.address, err}
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if request.Header.Get("Authorization") == "" && s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	response, err := a.http.Do(request)
	if err != nil {
		return unavailable(err)
	}
	defer response.Body.Close()
	*answer = responseBody{}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	if err == nil {
		err = json.Unmarshal(text, answer)
	}
	switch status := response.StatusCode; {
	case status == http.StatusOK && err == nil && (answer.Schema != "" || method == http.MethodPost && answer.ID > 0):
		return nil
	case status == http.StatusOK:
		return unavailable(errors.New("its answer is not a schema"))
	// Require the registry's error code. A plain 404 may come from a proxy or a wrong path,
	// and must not cause a message to be rejected.
	case status == http.StatusNotFound && answer.ErrorCode >= 40401 && answer.ErrorCode <= 40403:
		return ErrNotFound
	case status == http.StatusNotFound:
		return unavailable(errNoSuchPath)
	case status == http.StatusForbidden:
		return unavailable(errForbidden)
	case method == http.MethodPost && (status == http.StatusConflict || status == http.StatusUnprocessableEntity):
		return fmt.Errorf("the schema registry does not accept the schema: %.500s", answer.Message)
	default:
		// The body is left out, as it may echo the credentials.
		return unavailable(fmt.Errorf("HTTP %d %s", status, http.StatusText(status)))
	}
}
