package registry

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// CanonicalKey returns a key without the prefix that the registry's auth keys may have.
func CanonicalKey(key string) string {
	if short := strings.TrimPrefix(key, keyPrefix); IsKey(short) {
		return short
	}
	return key
}

// CheckSuccessor refuses a client that cannot take over from c. Either may be nil. The registry
// is asked only if changes concern it, so that its outage does not stop a new login to Kafka.
func (c *Client) CheckSuccessor(next *Client, changes map[string]string) error {
	if (c == nil) != (next == nil) {
		return fmt.Errorf("cfg %s: cannot be added or removed; open another alias", URLKey)
	}
	if c == nil {
		return nil
	}
	changed := c.access.Load().header.Get("Authorization") != next.access.Load().header.Get("Authorization")
	for key := range changes {
		changed = changed || IsKey(key)
	}
	if !changed {
		return nil
	}
	// A login may be good and yet not allow this schema.
	if err := next.call(http.MethodGet, idsPath+"1", nil, &responseBody{}); IsUnavailable(err) && !errors.Is(err, errForbidden) {
		return fmt.Errorf("the new cfg cannot log in, so the alias keeps the old one: %w", err)
	}
	return nil
}

// Adopt takes the addresses and credentials of a successor, and keeps the schemas that c has fetched.
func (c *Client) Adopt(next *Client) {
	if c != nil {
		c.access.Swap(next.access.Load()).http.CloseIdleConnections()
	}
}
