package cdc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/format/qipc"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/cluster"
	"github.com/qkafka/qkafka/tests/hosttest"
	"github.com/qkafka/qkafka/tests/qsession"
)

// droppedNotice is the code of the one notice that is no failure.
const droppedNotice = kafka.CodeSchema

// feed is the topic that one connector wrote for one table.
type feed struct {
	connector
	source         sourceTable
	brokers, topic string
	messages       int
}

func (f feed) cfg() settings {
	cfg := settings{"bootstrap.servers": f.brokers}
	if f.name == "avro" {
		cfg["schema.registry.url"] = os.Getenv(cluster.RegistryURL)
	}
	return cfg
}

// options declare no more than the connector's messages leave unsaid.
func (f feed) options() map[string]any {
	types, epoch, scale := map[string]any{}, map[string]any{}, map[string]any{}
	for _, c := range f.source.all() {
		if c.letter != "" && (f.noSchema || c.alwaysDeclared || c.decimal && f.textDecimals) {
			types[c.name] = c.letter
		}
		if c.scale != nil && f.noSchema {
			scale[c.name] = c.scale
		}
		if c.epoch != "" && f.noSchema {
			epoch[c.name] = c.epoch
		}
	}
	options := map[string]any{"cdc": f.cdc}
	for name, byColumn := range map[string]map[string]any{"types": types, "epoch": epoch, "scale": scale} {
		if len(byColumn) > 0 {
			options[name] = byColumn
		}
	}
	return options
}

func (f feed) subscription(batch int) map[string]any {
	options := f.options()
	maps.Copy(options, map[string]any{"group": false, "start": "beginning", "max_per_wake": batch})
	return options
}

func value(v any) table.Value { return must(option.FromJSON(must(json.Marshal(v)))) }

func (f feed) open(t *testing.T, target func(*sub.Batch) error) *hosttest.Host {
	host := hosttest.Open(t, hosttest.Cfg(f.cfg()), target)
	t.Cleanup(func() { require.NoError(t, host.Close()) })
	return host
}

func readWhole(t *testing.T, f feed) (rowsByKey, error) {
	reader, err := f.open(t, nil).Read(t.Context(), read.Request{Topic: f.topic, Options: value(f.options()), OnlyNamedMeta: true})
	require.NoError(t, err)
	whole, err := reader.All(t.Context())
	if err != nil {
		return nil, err
	}
	return byKey(t, whole.Rows(), f.source), nil
}

// intoTarget plays a host that keeps the table itself, as a C program would.
func intoTarget(batch int) copier {
	return func(t *testing.T, f feed) (rowsByKey, error) {
		kept, taken := rowsByKey{}, 0
		host := f.open(t, func(b *sub.Batch) error {
			for _, part := range b.Parts {
				kept.apply(part, f.source)
			}
			taken += b.Len()
			return nil
		})
		require.NoError(t, host.Subscribe(sub.Request{Topic: f.topic, Targets: []sub.Target{{}}, Options: value(f.subscription(batch))}))
		failure := func() error {
			for _, notice := range host.Notices {
				if notice.Code != droppedNotice {
					return errors.New(notice.Text)
				}
			}
			return nil
		}
		hosttest.Await(t, "every message", func() bool { return taken >= f.messages || failure() != nil }, host)
		if err := failure(); err != nil {
			return nil, err
		}
		return kept, nil
	}
}

// apply follows the steps that decode.Changes gives a host.
func (kept rowsByKey) apply(part sub.Part, source sourceTable) {
	changes := part.Changes
	if changes.Truncate {
		clear(kept)
	}
	for _, cells := range kept {
		for _, name := range changes.Dropped {
			delete(cells, name)
		}
	}
	for i := range changes.Deletes.Len() {
		delete(kept, rowAt(changes.Deletes, i).key(source))
	}
	for i := range part.Rows.Len() {
		cells := rowAt(part.Rows, i)
		for name, rows := range changes.Unchanged {
			if slices.Contains(rows, int64(i)) {
				cells[name] = kept[cells.key(source)][name]
			}
		}
		kept[cells.key(source)] = cells
	}
}

// intoQ subscribes with a table that does not exist yet, unless the source
// gains columns: a table keeps those that it has.
func intoQ(batch int) copier {
	return func(t *testing.T, f feed) (rowsByKey, error) {
		q := f.startQ(t)
		if len(f.source.added) > 0 {
			f.defineTable(t, q)
		}
		q.Do(".t.errs:()", ".kafka.errcb:{[h;code;reason] if[not code=`"+droppedNotice+";.t.errs,:enlist reason`error]}", fmt.Sprintf(".kafka.sub[h;`$%q;(`mirror;%s)]", f.topic, toQ(t, f.subscription(batch))))
		q.Eventually(fmt.Sprintf("(0<count .t.errs)or %d=first .kafka.subs[h]`messages", f.messages))
		if q.MustEval("count .t.errs") != "0" {
			return nil, errors.New(q.MustEval("first .t.errs"))
		}
		return f.fromQ(t, q), nil
	}
}

func throughIngest(batch int) copier {
	return func(t *testing.T, f feed) (rowsByKey, error) {
		q := f.startQ(t)
		f.defineTable(t, q)
		flags := f.options()
		maps.Copy(flags, map[string]any{"set": f.cfg(), "to": "kdb://" + q.Serve("127.0.0.1:0") + "/mirror"})
		folder := t.TempDir()
		config := filepath.Join(folder, "ingest.yaml") // JSON is YAML
		require.NoError(t, os.WriteFile(config, must(json.Marshal(flags)), 0o600))

		ctx, cancel := context.WithTimeout(t.Context(), qsession.Patience)
		defer cancel()
		output, err := exec.CommandContext(ctx, filepath.Join(qsession.Root(), "build", "qkafka"), "ingest", f.topic,
			"--config", config, "--checkpoint", filepath.Join(folder, "checkpoint"), "--start", "beginning", "--stop-at-end",
			"--timeout", "1m", "--batch-size", strconv.Itoa(batch)).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		return f.fromQ(t, q), nil
	}
}

func (f feed) startQ(t *testing.T) *qsession.Session {
	q := qsession.Start(t)
	q.Do("h:.kafka.hopen(`:pq:kafka:cdc;" + toQ(t, f.cfg()) + ")")
	return q
}

// defineTable makes an empty keyed table, with the types that a read gives.
func (f feed) defineTable(t *testing.T, q *qsession.Session) {
	var names []string
	for _, c := range f.source.all() {
		names = append(names, c.name)
	}
	q.Do(fmt.Sprintf("mirror:%d!0#`%s#.kafka.read[h;(`$%q;%s)]", f.source.keys, strings.Join(names, "`"), f.topic, toQ(t, f.options())))
}

// toQ returns a q expression for a value.
func toQ(t *testing.T, v any) string {
	path := filepath.Join(t.TempDir(), "value")
	require.NoError(t, os.WriteFile(path, qipc.Append(nil, qipc.Async, value(v)), 0o600))
	return fmt.Sprintf("-9!read1 hsym`$%q", path)
}

func (f feed) fromQ(t *testing.T, q *qsession.Session) rowsByKey {
	path := filepath.Join(t.TempDir(), "mirror")
	q.Do(fmt.Sprintf("(hsym`$%q)1:-8!0!mirror", path))
	rows, err := qipc.Decode(must(os.ReadFile(path)))
	require.NoError(t, err)
	return byKey(t, rows.(*table.Table), f.source)
}
