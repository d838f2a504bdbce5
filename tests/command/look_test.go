package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

func TestTopicsAreListedAndCompleted(t *testing.T) {
	b := broker.Start(t)
	topic := b.Topic(2)
	b.Produce(topic, 1, "a", "b")
	assert.Contains(t, looked(t, b, "topics --format csv"), topic+",2,2\n")
	assert.Contains(t, looked(t, b, "topics --partitions"), `"low":0,"high":2}`)
	env := []string{"QKAFKA_BROKERS=" + b.Addr()}
	assert.Contains(t, run(t, "", env, "__complete", "read", topic[:3]).Stdout, topic+"\n")
	assert.Contains(t, run(t, "", env, "__complete", "read", "--format", "").Stdout, "raw\n")
}

func TestLagCountsFromTheCommits(t *testing.T) {
	b := broker.Start(t)
	topic, other, group := b.Topic(2), b.Topic(1), b.Group()
	b.Produce(topic, 0, "a", "b", "c")
	b.Produce(topic, 1, "d")
	assert.Contains(t, run(t, "", nil, "lag", "-b", b.Addr(), "-G", group).Stderr, "committed nothing")

	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(b.Addr(), ",")...))
	require.NoError(t, err)
	defer client.Close()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 1, -1)
	require.NoError(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), group, offsets))

	const header = "topic,partition,committed,low,high,lag,seconds\n"
	assert.Regexp(t, "^"+header+topic+`,0,1,0,3,2,\d+\n`+topic+`,1,,0,1,1,\d+\n$`, looked(t, b, "lag --format csv -G "+group))
	assert.Equal(t, header+other+",0,,0,0,0,0\n", looked(t, b, "lag --format csv -G "+group+" "+other))
	assert.Zero(t, b.Members(group))
}

func TestMetaPastesIntoQ(t *testing.T) {
	b := broker.Start(t)
	for name, tc := range map[string]struct{ message, columns, types string }{
		"plain":    {`{"px":1.5,"ok":true,"tags":[1]}`, "`px`ok`tags", "9 1 0h"},
		"guid":     {`{"id":"0a369037-75d3-b24d-6721-5a1d44d4bed5"}`, "enlist`id", "enlist 2h"},
		"repeated": {`[{"sym":"A","id":"a"},{"sym":"A","id":"b"}]`, "`sym`id", "11 0h"},
		"reserved": {`{"select":1.5}`, "enlist`select", "enlist 9h"},
		"awkward":  {`{"a b":1.5,"\"\\\n":true,"é":1.5,"1":true}`, "`$(\"a b\";\"\\\"\\\\\\n\";\"é\";enlist\"1\")", "9 1 9 1h"},
	} {
		t.Run(name, func(t *testing.T) {
			topic, q := b.Topic(1), qsession.Start(t)
			b.Produce(topic, 0, tc.message)
			definition := strings.TrimSpace(looked(t, b, "meta "+topic))
			q.Do(definition)
			defined, _, _ := strings.Cut(definition, ":")
			q.Match(tc.columns, "cols "+defined)
			q.Match(tc.types, "type each value flip "+defined)
		})
	}
	assert.Contains(t, run(t, "", nil, "meta", "-b", b.Addr(), b.Topic(1)).Stderr, "has no message")
}
