// Package registrytest is a local Schema Registry for tests. It follows the
// documented API, and checks neither schemas nor their compatibility.
package registrytest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/internal/registry"
)

// Reference names a version of a subject that a schema depends on.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

type entry struct {
	ID         int32       `json:"id"`
	GUID       string      `json:"guid"`
	Subject    string      `json:"subject"`
	Version    int         `json:"version"`
	Kind       string      `json:"schemaType,omitempty"`
	Schema     string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
}

func (e entry) sameSchema(other entry) bool {
	return cmp.Or(e.Kind, registry.Avro) == cmp.Or(other.Kind, registry.Avro) && e.Schema == other.Schema && slices.Equal(e.References, other.References)
}

// context returns the ":.name:" that starts the subject, or "" in the default context.
func (e entry) context() string { return e.Subject[:strings.LastIndexByte(e.Subject, ':')+1] }

// Server is a running registry.
type Server struct {
	URL string

	mu            sync.Mutex
	entries       []entry
	upstream      http.Handler // nil unless a real registry answers
	noGUIDs       bool
	down          bool
	authorization string
	requests      int
}

// Start runs a registry until the test ends.
func Start(t testing.TB) *Server { return serve(t, &Server{}) }

// StartOrForward is Start, but if QKAFKA_TEST_REGISTRY holds the address of a
// real registry, that answers the requests. So Add and DropGUIDs do not apply.
func StartOrForward(t testing.TB) *Server {
	address := os.Getenv("QKAFKA_TEST_REGISTRY")
	if address == "" {
		return Start(t)
	}
	target, err := url.Parse(address)
	require.NoError(t, err)
	return serve(t, &Server{upstream: &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization") // it is for Demand
	}}})
}

func serve(t testing.TB, s *Server) *Server {
	server := httptest.NewServer(s.Handler())
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Client returns a new client of the registry, with nothing cached.
func (s *Server) Client(t testing.TB) *registry.Client {
	client, err := registry.Take(map[string]string{registry.URLKey: s.URL})
	require.NoError(t, err)
	return client
}

// Add registers a schema and returns its id.
func (s *Server) Add(subject, kind, text string, references ...Reference) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(entry{Subject: subject, Kind: kind, Schema: text, References: references}).ID
}

// SetDown makes every request fail with 503, or ends that.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// DropGUIDs makes the registry one of version 7, which has no path for GUIDs.
func (s *Server) DropGUIDs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noGUIDs = true
}

// KeepBackward has a real registry refuse versions of a subject that are not
// BACKWARD compatible. The local one takes the request and checks nothing.
func (s *Server) KeepBackward(t testing.TB, subject string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, s.URL+"/config/"+subject, strings.NewReader(`{"compatibility":"BACKWARD"}`))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}

// Demand rejects requests that lack this Authorization header. An empty one accepts all
// requests.
func (s *Server) Demand(authorization string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.authorization = authorization
}

// Requests returns how many requests have come.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Frame returns body behind byte 0 and a schema's id.
func Frame(id int32, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), body...)
}

// GUID returns the GUID of the schema with an id.
func GUID(id int32) (guid [16]byte) {
	binary.BigEndian.PutUint32(guid[:], uint32(id))
	return guid
}

func (s *Server) add(e entry) entry {
	peers := slices.DeleteFunc(slices.Clone(s.entries), func(old entry) bool { return old.context() != e.context() })
	e.ID, e.Version = int32(len(peers)+1), 1
	for _, old := range peers {
		if old.sameSchema(e) {
			e.ID = old.ID
			if old.Subject == e.Subject {
				return old
			}
		}
		if old.Subject == e.Subject {
			e.Version++
		}
	}
	if e.Kind == registry.Avro {
		e.Kind = "" // as the registry leaves it out
	}
	e.GUID = fmt.Sprintf("%08x-0000-0000-0000-000000000000", e.ID)
	s.entries = append(s.entries, e)
	return e
}

// contextOf returns the first context in which a subject has an id, or else the default one.
func (s *Server) contextOf(id int32, subject string) string {
	for _, e := range s.entries {
		if e.ID == id && e.Subject == e.context()+subject {
			return e.context()
		}
	}
	return ""
}

// Handler returns the API, for a test that serves it in its own way.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	find := func(pattern string, missing int, matches func(r *http.Request, posted, e entry) bool) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var posted entry
			_ = json.NewDecoder(r.Body).Decode(&posted) // a GET has no body
			for _, e := range slices.Backward(s.entries) {
				if matches(r, posted, e) {
					reply(w, http.StatusOK, e)
					return
				}
			}
			refuse(w, missing)
		})
	}
	find("GET /schemas/ids/{id}", 40403, func(r *http.Request, _, e entry) bool {
		return r.PathValue("id") == strconv.Itoa(int(e.ID)) && e.context() == s.contextOf(e.ID, r.FormValue("subject"))
	})
	find("GET /schemas/guids/{guid}", 40403, func(r *http.Request, _, e entry) bool { return r.PathValue("guid") == e.GUID })
	find("GET /subjects/{subject}/versions/{version}", 40401, func(r *http.Request, _, e entry) bool {
		return r.PathValue("subject") == e.Subject && slices.Contains([]string{"latest", "-1", strconv.Itoa(e.Version)}, r.PathValue("version"))
	})
	find("POST /subjects/{subject}", 40403, func(r *http.Request, posted, e entry) bool {
		return r.PathValue("subject") == e.Subject && e.sameSchema(posted)
	})
	mux.HandleFunc("POST /subjects/{subject}/versions", func(w http.ResponseWriter, r *http.Request) {
		var posted entry
		if json.NewDecoder(r.Body).Decode(&posted) != nil || posted.Schema == "" {
			refuse(w, 42201)
			return
		}
		posted.Subject = r.PathValue("subject")
		reply(w, http.StatusOK, s.add(posted))
	})
	mux.HandleFunc("PUT /config/{subject}", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, struct{}{}) })
	// Confluent's clients ask this before they name a subject after its topic.
	mux.HandleFunc("GET /associations/", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, []entry{}) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch s.requests++; {
		case s.down:
			refuse(w, 50301)
		case s.authorization != "" && r.Header.Get("Authorization") != s.authorization:
			refuse(w, 40101)
		case s.upstream != nil:
			s.upstream.ServeHTTP(w, r)
		case s.noGUIDs && strings.HasPrefix(r.URL.Path, "/schemas/guids/"):
			reply(w, http.StatusNotFound, map[string]any{"error_code": http.StatusNotFound, "message": "HTTP 404 Not Found"})
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// refuse answers with an error code, whose first three digits are the status.
func refuse(w http.ResponseWriter, code int) {
	reply(w, code/100, map[string]any{"error_code": code, "message": http.StatusText(code / 100)})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
