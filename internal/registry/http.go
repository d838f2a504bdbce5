package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxAnswer = 32 << 20

// UnavailableError says that the registry is down or refuses us. It is no fault
// of any message, and a later call may succeed.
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

// ErrNotFound is the registry's own word that it has no such schema, subject or version.
var ErrNotFound = errors.New("the schema registry does not have it")

var (
	errNoSuchPath = errors.New("HTTP 404 Not Found")
	errNoGUIDs    = fmt.Errorf("%w: it knows no schema by GUID, as Confluent's does from version 8", ErrNotFound)
)

// call asks each server in turn, from the last that answered, until one does.
func (c *Client) call(method, path string, body []byte, answer *document) (err error) {
	first := int(c.preferred.Load())
	for i := range c.servers {
		at := (first + i) % len(c.servers)
		err = c.ask(c.servers[at], method, path, body, answer)
		if errors.Is(err, errNoSuchPath) && strings.HasPrefix(path, guidsPath) && c.knowsIDs(c.servers[at]) {
			return errNoGUIDs
		}
		if !IsUnavailable(err) {
			c.preferred.Store(int32(at))
			break
		}
	}
	return err
}

// knowsIDs reports whether a server answers as a registry does, which a proxy
// or a wrong address that gives 404 for everything does not.
func (c *Client) knowsIDs(s server) bool {
	return !IsUnavailable(c.ask(s, http.MethodGet, idsPath+"1", nil, &document{}))
}

func (c *Client) ask(s server, method, path string, body []byte, answer *document) error {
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
	request.Header = c.header.Clone()
	if request.Header.Get("Authorization") == "" && s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return unavailable(err)
	}
	defer response.Body.Close()
	*answer = document{}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(answer)
	switch status := response.StatusCode; {
	case status == http.StatusOK && err == nil && (answer.Schema != "" || method == http.MethodPost && answer.ID > 0):
		return nil
	case status == http.StatusOK:
		return unavailable(errors.New("its answer is not a schema"))
	// A bare 404 may come from a proxy or a wrong path, and must not cost a message.
	case status == http.StatusNotFound && answer.ErrorCode >= 40401 && answer.ErrorCode <= 40403:
		return ErrNotFound
	case status == http.StatusNotFound:
		return unavailable(errNoSuchPath)
	case method == http.MethodPost && (status == http.StatusConflict || status == http.StatusUnprocessableEntity):
		return fmt.Errorf("the schema registry does not accept the schema: %.500s", answer.Message)
	default:
		// The body is left out, as it may echo the credentials.
		return unavailable(fmt.Errorf("HTTP %d %s", status, http.StatusText(status)))
	}
}
