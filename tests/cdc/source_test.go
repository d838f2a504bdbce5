package cdc

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/cluster"
)

type settings map[string]string

// connector is one way to set Debezium up, and what a user then tells qkafka.
type connector struct {
	name     string
	settings []settings
	cdc      string
	// noSchema means that columns must be declared.
	noSchema bool
	// textDecimals means that decimals must be.
	textDecimals bool
	// leftOut names the tables whose changes it cannot get to Kafka.
	leftOut []string
}

var (
	// faithful is what docs/changes.md asks for, but for decimals: a NaN is q's null either way.
	faithful = settings{
		"skipped.operations":                        "none",
		"key.converter.replace.null.with.default":   "false",
		"value.converter.replace.null.with.default": "false",
	}
	withoutSchemas = settings{
		"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false",
	}
	flattened = settings{
		"transforms": "flat", "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.flat.replace.null.with.default": "false",
	}
)

func connectors() []connector {
	avro := settings{}
	for _, side := range []string{"key.converter", "value.converter"} {
		maps.Copy(avro, settings{
			side:                            cluster.AvroConverter,
			side + ".apicurio.registry.url": strings.TrimSuffix(os.Getenv(cluster.RegistryURL), cluster.ConfluentAPI) + "/apis/registry/v2",
			side + ".apicurio.registry.auto-register":   "true",
			side + ".apicurio.registry.as-confluent":    "true",
			side + ".apicurio.registry.use-id":          "contentId",
			side + ".apicurio.registry.headers.enabled": "false",
		})
	}
	rewrite := settings{"transforms.flat.delete.tombstone.handling.mode": "rewrite"}
	// Flattened rows say nothing of a truncate, a dropped column or a row's old key.
	notFlat := []string{"truncated", "truncated_spread", "altered", "toast_moved"}
	return []connector{
		// It sends no truncates, and a column's default in place of a null.
		{name: "defaults", cdc: "debezium", leftOut: []string{"truncated", "truncated_spread", "defaults"}},
		{name: "json", cdc: "debezium", settings: []settings{faithful}},
		// Only its schema says how Debezium has scaled a negative scale.
		{name: "bare_json", cdc: "debezium", settings: []settings{faithful, withoutSchemas}, noSchema: true, leftOut: []string{"negative_scale"}},
		// The converter fails on a negative scale, and always sends a column's default in place of a null.
		{name: "avro", cdc: "debezium", settings: []settings{faithful, avro}, leftOut: []string{"negative_scale", "defaults"}},
		{name: "flat", cdc: "flat", settings: []settings{faithful, flattened, {"decimal.handling.mode": "string"}}, textDecimals: true, leftOut: notFlat},
		{name: "bare_rewrite", cdc: "flat", settings: []settings{faithful, withoutSchemas, flattened, rewrite}, noSchema: true,
			leftOut: append([]string{"negative_scale"}, notFlat...)},
	}
}

func (c connector) carries(s sourceTable) bool {
	return !slices.Contains(c.leftOut, s.name)
}

// source is a new database, whose changes each connector sends to topics of its own.
type source struct {
	t     *testing.T
	kafka *broker.Broker
	name  string
}

// capture runs the workload, and returns once Kafka has all of it.
func capture(t *testing.T, seed uint64) *source {
	s := &source{t: t, kafka: broker.Start(t), name: fmt.Sprint("run", time.Now().UnixMilli())}
	s.psql("postgres", "create database "+s.name)

	// Connectors race to make the publication if it is missing.
	before := []string{userTypes, "create table done(id int primary key)", "create publication dbz_publication for all tables"}
	var after []string
	for i, table := range sourceTables {
		setUp, changes := table.script(rand.New(rand.NewPCG(seed, uint64(i))))
		before, after = append(before, setUp...), append(after, changes...)
	}
	s.psql(s.name, before...)

	for _, c := range connectors() {
		s.start(c)
		// Stopping a connector flushes what it has queued for other partitions than the last change's.
		defer s.connect(http.MethodDelete, "/"+s.prefix(c), nil)
	}
	s.await("the snapshots", func() bool {
		return s.psql(s.name, `select count(*) from pg_stat_replication join pg_replication_slots on pid = active_pid
			where state = 'streaming' and database = current_database()`) == fmt.Sprintln(len(connectors()))
	})
	s.psql(s.name, append(after, "insert into done values (1)")...)
	s.await("the last change", func() bool {
		return !slices.ContainsFunc(connectors(), func(c connector) bool { return len(s.kafka.Records(s.topic(c, "done"))) == 0 })
	})
	return s
}

func (s *source) prefix(c connector) string { return s.name + "_" + c.name }

func (s *source) topic(c connector, table string) string { return s.prefix(c) + ".public." + table }

func (s *source) start(c connector) {
	captured := []string{"public.done"}
	s.kafka.CreateTopic(s.topic(c, "done"), 1)
	for _, table := range sourceTables {
		if !c.carries(table) {
			continue
		}
		partitions := 3
		if table.onePartition {
			partitions = 1
		}
		s.kafka.CreateTopic(s.topic(c, table.name), partitions)
		captured = append(captured, "public."+table.name)
	}
	address := s.address(s.name)
	password, _ := address.User.Password()
	const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"
	config := settings{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
		"database.hostname": address.Hostname(), "database.port": address.Port(), "database.dbname": s.name,
		"database.user": address.User.Username(), "database.password": password,
		"topic.prefix": s.prefix(c), "slot.name": s.prefix(c), "slot.drop.on.stop": "true", "poll.interval.ms": "50",
		"table.include.list": strings.Join(captured, ","), "key.converter": jsonConverter, "value.converter": jsonConverter,
	}
	for _, more := range c.settings {
		maps.Copy(config, more)
	}
	s.connect(http.MethodPut, "/"+s.prefix(c)+"/config", config)
}

// await fails as soon as a connector does.
func (s *source) await(what string, done func() bool) {
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(250 * time.Millisecond) {
		for _, c := range connectors() {
			status := s.connect(http.MethodGet, "/"+s.prefix(c)+"/status", nil)
			require.False(s.t, strings.Contains(status, `"FAILED"`), status)
			require.True(s.t, time.Now().Before(deadline), "timed out waiting for %s: %s", what, status)
		}
	}
}

func (s *source) connect(method, path string, body settings) string {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, os.Getenv(cluster.ConnectURL)+"/connectors"+path, content))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Less(s.t, response.StatusCode, 300, "%s %s: %s", method, path, answer)
	return string(answer)
}

func (s *source) address(database string) *url.URL {
	address := must(url.Parse(os.Getenv(cluster.PostgresURL)))
	address.Path = database
	return address
}

func (s *source) psql(database string, statements ...string) string {
	address := s.address(database)
	password, _ := address.User.Password()
	address.User = url.User(address.User.Username())
	psql := cluster.PostgresCommand("psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", address.String())
	psql.Env = append(os.Environ(), "PGPASSWORD="+password, "PGCLIENTENCODING=UTF8", "PGTZ=UTC")
	var complaints strings.Builder
	psql.Stdin, psql.Stderr = strings.NewReader(strings.Join(statements, ";\n")), &complaints
	output, err := psql.Output()
	require.NoError(s.t, err, complaints.String())
	return string(output)
}

// rows returns what PostgreSQL holds now.
func (s *source) rows(table sourceTable, noSchema bool) rowsByKey {
	selected := join(table.final(), func(c column) string {
		return fmt.Sprintf(cmp.Or(c.selected, "%s")+" as %[1]s", `"`+c.name+`"`)
	})
	lines := json.NewDecoder(strings.NewReader(s.psql(s.name, fmt.Sprintf("select to_json(r.*) from (select %s from %s) r", selected, table.name))))
	lines.UseNumber()
	all := rowsByKey{}
	for lines.More() {
		var cells map[string]any
		require.NoError(s.t, lines.Decode(&cells))
		texts := row{}
		for _, c := range table.final() {
			if c.binary && noSchema {
				c.text = base64Text
			}
			texts[c.name] = c.theirs(cells[c.name])
		}
		all[texts.key(table)] = texts
	}
	require.NotEmpty(s.t, all, "the workload left %s with no rows to compare", table.name)
	return all
}
