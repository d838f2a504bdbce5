// Package hosttest plays the part of q or a C program, for tests that drive
// package handle directly. Like a real host, it works only when it is woken.
package hosttest

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

const (
	// Patience is how long a test waits for something that should happen.
	Patience = time.Minute
	// PollInterval is how often Await checks its condition when no host is woken.
	PollInterval = 10 * time.Millisecond
)

// Cfg is an alias's configuration.
type Cfg map[string]string

// With returns a copy in which the keys of more take precedence.
func (c Cfg) With(more Cfg) Cfg {
	all := maps.Clone(c)
	maps.Copy(all, more)
	return all
}

// Dict returns the configuration as a host passes it.
func (c Cfg) Dict() table.Value {
	keys := slices.Sorted(maps.Keys(c))
	values := make([]table.Value, len(keys))
	for i, key := range keys {
		values[i] = table.String(c[key])
	}
	return table.NewDict(keys, values...)
}

// Host is one alias, and what its callbacks have been given so far.
type Host struct {
	*handle.Alias
	Notices []kafka.Notice
	Stats   []string
	// Milestones holds their names.
	Milestones []string
	// Woken has an item when the alias has asked for a Dispatch.
	Woken chan struct{}

	target func(*sub.Batch) error
}

// Open opens an alias whose batches go to target. The end of the test closes it.
func Open(t *testing.T, cfg Cfg, target func(*sub.Batch) error) *Host {
	t.Helper()
	h := &Host{Woken: make(chan struct{}, 1), target: target}
	alias, err := handle.Open("test", cfg.Dict(), h.wake)
	require.NoError(t, err)
	h.Alias = alias
	h.SetTimeout(Patience)
	t.Cleanup(func() {
		h.SetTimeout(min(h.Timeout(), handle.DefaultTimeout))
		_ = h.Close() // tests that care have closed it themselves
	})
	return h
}

func (h *Host) wake() {
	select {
	case h.Woken <- struct{}{}:
	default:
	}
}

// Dispatch handles the events of one wake.
func (h *Host) Dispatch() {
	h.Begin()
	for event, ok := h.Next(); ok; event, ok = h.Next() {
		switch {
		case event.Notice != nil:
			h.Notices = append(h.Notices, *event.Notice)
		case event.Milestone != nil:
			h.Milestones = append(h.Milestones, event.Milestone.Name)
		case event.Batch != nil:
			h.Finish(event.Batch, 0, h.target(event.Batch))
		default:
			h.Stats = append(h.Stats, event.Stats)
		}
	}
}

// ReadAll reads a topic to its end.
func (h *Host) ReadAll(request read.Request) (*handle.Whole, error) {
	reader, err := h.Read(context.Background(), request)
	if err != nil {
		return nil, err
	}
	return reader.All(context.Background())
}

// Base returns h. It lets Await take the types that embed a Host.
func (h *Host) Base() *Host { return h }

// Await dispatches the hosts' events until done returns true. The first host is
// served as soon as it is woken, and the others within PollInterval.
func Await[H interface{ Base() *Host }](t *testing.T, what string, done func() bool, hosts ...H) {
	t.Helper()
	var woken chan struct{}
	if len(hosts) > 0 {
		woken = hosts[0].Base().Woken
	}
	for deadline := time.Now().Add(Patience); !done(); {
		if time.Now().After(deadline) {
			for _, h := range hosts {
				t.Log("notices:", h.Base().Notices)
			}
			t.Fatal("timed out waiting for " + what)
		}
		select {
		case <-woken:
			hosts[0].Base().Dispatch()
		case <-time.After(PollInterval):
		}
		for _, other := range hosts[min(len(hosts), 1):] {
			h := other.Base()
			if len(h.Woken) > 0 {
				<-h.Woken
				h.Dispatch()
			}
		}
	}
}
