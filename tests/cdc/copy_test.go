// Package cdc compares our copy of tables with PostgreSQL's own, after real
// Debezium has carried a random workload. "make test-cdc" starts the servers.
package cdc

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

var seed = flag.Uint64("seed", 1, "the seed of the workload")

// copier is a way in which a user gets a table from a topic. Its error is what that user is told.
type copier func(*testing.T, feed) (rowsByKey, error)

var copiers = map[string]copier{
	"read":                 readWhole,
	"target, batches of 1": intoTarget(1),
	"target, batches of 7": intoTarget(7),
	"target, one batch":    intoTarget(large),
	"q, batches of 3":      intoQ(3),
	"q, one batch":         intoQ(large),
	"ingest, batches of 5": throughIngest(5),
	"ingest, one batch":    throughIngest(large),
}

const large = 10000

func TestCopyEqualsPostgres(t *testing.T) {
	if os.Getenv(cluster.ConnectURL) == "" {
		t.Skip("needs real servers: make test-cdc")
	}
	s := capture(t, *seed)
	for _, source := range sourceTables {
		want := map[bool]rowsByKey{false: s.rows(source, false), true: s.rows(source, true)}
		for _, c := range connectors() {
			if !c.carries(source) {
				continue
			}
			t.Run(source.name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				f := feed{connector: c, source: source, topic: s.topic(c, source.name), brokers: s.kafka.Addr()}
				f.messages = len(broker.Start(t).Records(f.topic))
				for _, name := range slices.Sorted(maps.Keys(copiers)) {
					t.Run(name, func(t *testing.T) {
						got, err := copiers[name](t, f)
						if err != nil && source.refusal != "" {
							// The topic's name is in every error, and must not be what matches.
							require.Contains(t, strings.ReplaceAll(err.Error(), f.topic, ""), source.refusal)
							return
						}
						require.NoError(t, err)
						compare(t, want[c.noSchema], got)
					})
				}
			})
		}
	}
}

// row holds the text of each cell, by column.
type row map[string]string

type rowsByKey map[string]row

func (r row) key(source sourceTable) string {
	return join(source.columns[:source.keys], func(c column) string { return r[c.name] })
}

func rowAt(rows *table.Table, i int) row {
	cells := row{}
	for c, name := range rows.Names {
		cells[name] = ours(rows.Columns[c].At(i))
	}
	return cells
}

// byKey also checks that no key has two rows.
func byKey(t *testing.T, rows *table.Table, source sourceTable) rowsByKey {
	all := rowsByKey{}
	for i := range rows.Len() {
		cells := rowAt(rows, i)
		require.NotContains(t, slices.Collect(maps.Keys(all)), cells.key(source), "two rows have one key")
		all[cells.key(source)] = cells
	}
	return all
}

// compare takes a column that one side lacks, such as a dropped one, as nulls.
func compare(t *testing.T, want, got rowsByKey) {
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), "the keys")
	differences := map[string]string{} // one for each column
	for key := range want {
		for _, name := range slices.Concat(slices.Collect(maps.Keys(want[key])), slices.Collect(maps.Keys(got[key]))) {
			if theirs, ours := want[key][name], got[key][name]; theirs != ours {
				differences[name] = fmt.Sprintf("column %s, key %s: PostgreSQL has <%.100s> and we have <%.100s>", name, key, theirs, ours)
			}
		}
	}
	if len(differences) > 0 {
		assert.Fail(t, strings.Join(slices.Sorted(maps.Values(differences)), "\n"))
	}
}
