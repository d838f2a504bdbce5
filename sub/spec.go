package sub

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// Kind is what a target is given.
type Kind int

// The kinds of target.
const (
	Rows   Kind = iota // a function, given decoded rows
	Stored             // a table, which rows are upserted into
	Raw                // a function, given the messages as they are
	Pass               // nothing: a route whose records are counted and dropped
)

// Target describes where a subscription's rows go. Running it is the host's job.
type Target struct {
	Kind Kind
	// Name is a Stored target's table.
	Name string
	// Route is the value that picks this target, or "" for every other value.
	Route string
	// Template is a Stored target's table, if its columns are fixed.
	Template *table.Table
	// Keys are that table's key columns.
	Keys []string
	// AsSent asks for undeclared columns as they were sent: see decode.Options.
	AsSent bool
	// Options are a route's own.
	Options table.Value
}

// Request is a call to subscribe.
type Request struct {
	// Topic is a name, or a pattern if it starts with ^.
	Topic string
	// Targets has one target, or if Routed one for each route.
	Targets []Target
	Routed  bool
	Options table.Value
	// KeepSniff says that the targets hold rows of the last subscription to
	// Topic, so the types that it sniffed can only widen.
	KeepSniff bool
	// PreferStored starts from the group's offsets where it has any, whatever the option start says.
	PreferStored bool
	// Host is kept for the host, and comes back with each batch.
	Host any
	// Check, unless nil, rejects the messages whose rows cannot be written.
	Check table.Check
	// Registry is the alias's schema registry, or nil.
	Registry *registry.Client
}

// spec is a checked Request.
type spec struct {
	Request
	pattern *regexp.Regexp
	given   *option.Set
	decode  decode.Options
	keys    *decode.KeySet

	perWake int
	// linger is how long a batch that is not full waits for more messages.
	linger time.Duration
	manual bool
	// transactional says that a batch's offsets commit with what its targets publish.
	transactional bool
	grouped       bool
	start         startOption
	until         int64 // Unix milliseconds
	// grace is how long after until a message from before it may take to arrive.
	grace      time.Duration
	deadLetter string
	// caughtUp and reached say that the host wants those callbacks.
	caughtUp, reached bool
}

const (
	never          = math.MaxInt64
	defaultPerWake = 65536
	defaultGrace   = 5 * time.Second
)

func parseRequest(r Request) (*spec, error) {
	set := option.From(r.Options)
	s := &spec{Request: r, given: set, decode: decode.ParseOptions(set), until: never}
	s.decode.Registry, s.decode.Check = r.Registry, r.Check
	s.keys = decode.ParseKeys(set, &s.decode)
	s.perWake = int(option.MaxPerWake.Read(set, defaultPerWake))
	s.linger = option.BatchWait.Read(set, 0)
	commit := option.Commit.Read(set, "auto")
	s.manual, s.transactional = commit == "manual", commit == "transaction"
	s.grouped = option.Group.Read(set, s.isGroupedByDefault())
	s.start = parseStart(set, s.grouped)
	if stamp, given := option.Until.ReadEnd(set); given {
		s.until = table.UnixMillis(stamp)
		if s.start.at > table.FirstMillis(stamp) {
			option.Until.Fail(set, "is before start")
		}
	}
	s.grace = option.Grace.Read(set, defaultGrace)
	s.caughtUp, s.reached = option.CaughtUp.Read(set), option.Reached.Read(set)
	s.deadLetter = option.DeadLetter.Read(set, "")
	if err := errors.Join(s.parseTopic(), s.checkCombination()); err != nil {
		return nil, err
	}
	if err := s.applyTargets(); err != nil {
		return nil, err
	}
	_, err := decode.New(s.decode)
	return s, err
}

// isGroupedByDefault is false for a table of changes, unless an option needs a group.
// After a restart that table is empty, and stored offsets would skip its earlier rows.
func (s *spec) isGroupedByDefault() bool {
	start, _ := option.Start.Get(s.given)
	word, _ := table.Text(start)
	isTable := slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Kind == Stored })
	return !s.decode.HasChanges() || !isTable || s.manual || s.transactional || word == "stored"
}

func (s *spec) parseTopic() (err error) {
	if !strings.HasPrefix(s.Topic, "^") {
		return kafka.CheckTopic(s.Topic)
	}
	s.pattern, err = regexp.Compile(s.Topic)
	if err != nil {
		return fmt.Errorf("topic pattern: %w", err)
	}
	return nil
}

func (s *spec) checkCombination() error {
	set := s.given
	if s.reached && s.until == never {
		option.Reached.Fail(set, "needs until")
	}
	if (s.manual || s.transactional) && !s.grouped {
		option.Commit.Fail(set, "there is nothing to commit to without a group")
	}
	if s.Routed != option.Route.Given(set) {
		option.Route.Fail(set, "goes with a dictionary of targets, and such a dictionary needs it")
	}
	if s.deadLetter != "" {
		if err := kafka.CheckTopic(s.deadLetter); err != nil {
			option.DeadLetter.Fail(set, "%v", err)
		} else if s.deadLetter == s.Topic {
			option.DeadLetter.Fail(set, "is the subscribed topic, so its rejects would come round for ever")
		}
	}
	return set.Err()
}

// applyTargets completes the decode options from the targets: their columns, keys and routes.
func (s *spec) applyTargets() error {
	if len(s.Targets) == 0 {
		return errors.New("no targets")
	}
	s.decode.MaxCells = decode.BatchCells
	if s.decode.Tombstones == "" && s.decode.CDC == "" {
		s.decode.Tombstones = "row"
		if s.Routed || s.Targets[0].Kind == Stored {
			s.decode.Tombstones = "reject"
		}
	}
	if t := s.Targets[0]; !s.Routed && s.decode.HasChanges() && (t.Kind == Raw || t.Template != nil && t.Keys == nil) {
		return errors.New("options cdc and tombstones delete need a keyed table, or a function of three arguments")
	}
	if !s.Routed {
		s.Targets[0].applyTo(&s.decode)
		if s.wholeRaw() && len(s.decode.Filter) > 0 {
			return errors.New("option filter: the target takes messages undecoded, so there are no columns to test; `key` needs none")
		}
		return checkKeyedFilter(&s.decode)
	}
	for i, target := range s.Targets {
		set := option.From(target.Options)
		set.Allow(option.ForRoute)
		route := decode.Route{Value: target.Route, Pass: target.Kind == Pass, Options: decode.ParseOptions(set)}
		if target.Kind == Raw {
			route.Options = decode.Options{Only: []string{}, Filter: route.Options.Filter}
		}
		if slices.ContainsFunc(s.Targets[:i], func(t Target) bool { return t.Route == target.Route }) {
			return fmt.Errorf("route %s is given twice", target.Route)
		}
		target.applyTo(&route.Options)
		if route.Options.Filter == nil {
			route.Options.Filter = s.decode.Filter
		}
		if err := errors.Join(set.Err(), checkKeyedFilter(&route.Options)); err != nil {
			return fmt.Errorf("route %s: %w", target.Route, err)
		}
		s.decode.Routes = append(s.decode.Routes, route)
	}
	return nil
}

// checkKeyedFilter refuses a filter that would leave stale rows in a keyed table that nothing deletes from.
func checkKeyedFilter(o *decode.Options) error {
	if column := o.Filter.Outside(o.Keys); column != "" && len(o.Keys) > 0 && !o.HasChanges() {
		return fmt.Errorf("option filter: %s is not a key column of the target, so a row that is updated out of the filter would stay; "+
			"`tombstones` delete with `keydecode` removes such rows, and a function as the target can upsert only those that match", column)
	}
	return nil
}

// applyTo makes options decode into the columns that the target has.
func (t *Target) applyTo(options *decode.Options) {
	options.AsSent = t.AsSent
	if t.Template != nil {
		options.Template, options.Keys = t.Template, t.Keys
	}
}

// wholeRaw reports whether batches go to the host with no decoding at all.
func (s *spec) wholeRaw() bool { return !s.Routed && s.Targets[0].Kind == Raw }

// strict reports whether a message that does not decode stops its topic.
func (s *spec) strict() bool {
	return !s.decode.IgnoreErrors && !s.decode.StoreRejects && s.deadLetter == ""
}

// takes reports whether the subscription is to this topic.
func (s *spec) takes(topic string) bool {
	if s.pattern == nil {
		return topic == s.Topic
	}
	return s.pattern.MatchString(topic) && topic != s.deadLetter && !strings.HasPrefix(topic, "__")
}
