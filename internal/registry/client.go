// Package registry is a client of Confluent's Schema Registry. Its errors never show a
// secret. It reports a schema as missing only when the registry itself says so.
package registry

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"github.com/qkafka/qkafka/internal/token"
)

// The kinds of schema, as the registry names them.
const (
	Avro     = "AVRO"
	Protobuf = "PROTOBUF"
	JSON     = "JSON"
)

const (
	// latestTTL is how long a subject's latest version is cached.
	latestTTL     = 30 * time.Second
	maxReferences = 1000

	idsPath   = "/schemas/ids/"
	guidsPath = "/schemas/guids/"
)

// Schema is a schema with all that it refers to. Callers share it and must not change it.
type Schema struct {
	ID   int32 // 0 where it was found by GUID
	Kind string
	Text string
	// References holds the nested ones too, each once and after those it needs.
	References []Reference
}

// Reference is a schema that another refers to. Name is an Avro type's name or a Protobuf
// import path.
type Reference struct{ Name, Text string }

// responseBody holds the fields of any response from the registry.
type responseBody struct {
	ID         int32  `json:"id"`
	Subject    string `json:"subject"`
	Kind       string `json:"schemaType"`
	Schema     string `json:"schema"`
	References []link `json:"references"`
	ErrorCode  int    `json:"error_code"`
	Message    string `json:"message"`
}

type link struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Client talks to one registry. Any goroutine may call it.
type Client struct {
	access atomic.Pointer[access]

	responses  sync.Map // path to *responseBody, for responses that never change
	latest     sync.Map // subject to cachedLatest
	registered sync.Map // [3]string of subject, kind and text to *Schema
}

// access is how to reach the registry.
type access struct {
	servers   []server
	header    http.Header
	tokens    token.Source // nil unless tokens change
	http      *http.Client
	preferred atomic.Int32
}

type cachedLatest struct {
	schema  *Schema
	expires time.Time
}

// ByID returns the schema with an id. Each registry context has its own ids, and subject
// selects the context. An empty subject selects the default one.
func (c *Client) ByID(id int32, subject string) (*Schema, error) {
	if id < 0 {
		return nil, ErrNotFound
	}
	path := idsPath + strconv.Itoa(int(id))
	if subject != "" {
		path += "?subject=" + url.QueryEscape(subject)
	}
	schema, err := c.schemaAt(path)
	if err == nil {
		schema.ID = id
	}
	return schema, err
}

// ByGUID returns the schema with a GUID.
func (c *Client) ByGUID(id [16]byte) (*Schema, error) {
	return c.schemaAt(fmt.Sprintf(guidsPath+"%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
}

// Latest returns the newest version of a subject. The result may be up to 30 seconds old.
func (c *Client) Latest(subject string) (*Schema, error) {
	if known, ok := c.latest.Load(subject); ok && time.Now().Before(known.(cachedLatest).expires) {
		return known.(cachedLatest).schema, nil
	}
	var answer responseBody
	if err := c.call(http.MethodGet, versionsOf(subject)+"/latest", nil, &answer); err != nil {
		return nil, err
	}
	schema, err := c.resolve(&answer)
	if err == nil {
		c.latest.Store(subject, cachedLatest{schema, time.Now().Add(latestTTL)})
	}
	return schema, err
}

// Register adds a schema to a subject, unless it is there already.
func (c *Client) Register(subject, kind, text string) (*Schema, error) {
	key := [3]string{subject, kind, text}
	if known, ok := c.registered.Load(key); ok {
		return known.(*Schema), nil
	}
	body, _ := json.Marshal(map[string]string{"schemaType": kind, "schema": text}) // strings cannot fail
	var answer responseBody
	if err := c.call(http.MethodPost, versionsOf(subject), body, &answer); err != nil {
		return nil, err
	}
	schema := &Schema{ID: answer.ID, Kind: kind, Text: text}
	c.registered.Store(key, schema)
	c.latest.Delete(subject)
	return schema, nil
}

// contextOf returns the ":.name:" that starts a subject outside the default context.
var contextOf = regexp.MustCompile(`^:\.[^:]*:`).FindString

func versionsOf(subject string) string { return "/subjects/" + url.PathEscape(subject) + "/versions" }

func (c *Client) schemaAt(path string) (*Schema, error) {
	answer, err := c.cached(path)
	if err != nil {
		return nil, err
	}
	return c.resolve(answer)
}

func (c *Client) cached(path string) (*responseBody, error) {
	if known, ok := c.responses.Load(path); ok {
		return known.(*responseBody), nil
	}
	answer := &responseBody{}
	if err := c.call(http.MethodGet, path, nil, answer); err != nil {
		return nil, err
	}
	c.responses.Store(path, answer)
	return answer, nil
}

func (c *Client) resolve(root *responseBody) (*Schema, error) {
	schema := &Schema{ID: root.ID, Kind: cmp.Or(root.Kind, Avro), Text: root.Schema}
	if err := c.addReferences(root, schema, map[link]bool{}); err != nil {
		return nil, err
	}
	return schema, nil
}

// addReferences adds to schema everything that from refers to, recursively. Each link is
// marked as seen before it is followed, which ends any cycle.
func (c *Client) addReferences(from *responseBody, schema *Schema, seen map[link]bool) error {
	for _, l := range from.References {
		if contextOf(l.Subject) == "" {
			l.Subject = contextOf(from.Subject) + l.Subject
		}
		if seen[l] {
			continue
		}
		seen[l] = true
		if len(seen) > maxReferences {
			return fmt.Errorf("it has more than %d references", maxReferences)
		}
		// A version that has been deleted still serves the schemas that refer to it.
		target, err := c.cached(fmt.Sprintf("%s/%d?deleted=true", versionsOf(l.Subject), l.Version))
		if err != nil {
			return fmt.Errorf("its reference to subject %s version %d: %w", l.Subject, l.Version, err)
		}
		if err := c.addReferences(target, schema, seen); err != nil {
			return err
		}
		if reference := (Reference{l.Name, target.Schema}); !slices.Contains(schema.References, reference) {
			schema.References = append(schema.References, reference)
		}
	}
	return nil
}
