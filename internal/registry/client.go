// Package registry is a client of Confluent's Schema Registry. No error of its
// own shows a secret, and only the registry's word makes a schema missing.
package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// The kinds of schema, as the registry names them.
const (
	Avro     = "AVRO"
	Protobuf = "PROTOBUF"
	JSON     = "JSON"
)

const (
	// latestLife is how long a subject's latest version is taken on trust.
	latestLife    = 30 * time.Second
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

// Reference is a schema that another knows by Name: a type's, or a file's.
type Reference struct{ Name, Text string }

// document is any answer of the registry.
type document struct {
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
	servers   []server
	header    http.Header
	http      *http.Client
	preferred atomic.Int32

	documents  sync.Map // path to *document, for those that never change
	latest     sync.Map // subject to dated
	registered sync.Map // [3]string of subject, kind and text to *Schema
}

type dated struct {
	schema  *Schema
	expires time.Time
}

// ByID returns the schema with an id. Each context of a registry has its own ids,
// and the subject tells it which is meant. With "" it looks in the default one.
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

// Latest returns the newest version of a subject, as of the last half minute.
func (c *Client) Latest(subject string) (*Schema, error) {
	if known, ok := c.latest.Load(subject); ok && time.Now().Before(known.(dated).expires) {
		return known.(dated).schema, nil
	}
	var answer document
	if err := c.call(http.MethodGet, versionsOf(subject)+"/latest", nil, &answer); err != nil {
		return nil, err
	}
	schema, err := c.resolve(&answer)
	if err == nil {
		c.latest.Store(subject, dated{schema, time.Now().Add(latestLife)})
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
	var answer document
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

func (c *Client) cached(path string) (*document, error) {
	if known, ok := c.documents.Load(path); ok {
		return known.(*document), nil
	}
	answer := &document{}
	if err := c.call(http.MethodGet, path, nil, answer); err != nil {
		return nil, err
	}
	c.documents.Store(path, answer)
	return answer, nil
}

func (c *Client) resolve(root *document) (*Schema, error) {
	schema := &Schema{ID: root.ID, Kind: cmp.Or(root.Kind, Avro), Text: root.Schema}
	if err := c.follow(root, schema, map[link]bool{}); err != nil {
		return nil, err
	}
	return schema, nil
}

// follow adds what from refers to. A link is marked before it is followed, which ends any cycle.
func (c *Client) follow(from *document, schema *Schema, seen map[link]bool) error {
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
		if err := c.follow(target, schema, seen); err != nil {
			return err
		}
		if reference := (Reference{l.Name, target.Schema}); !slices.Contains(schema.References, reference) {
			schema.References = append(schema.References, reference)
		}
	}
	return nil
}
