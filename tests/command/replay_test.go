package command_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// letter returns a dead letter with headers, as name=value.
func letter(topic, value string, headers ...string) *kgo.Record {
	record := &kgo.Record{Topic: topic, Value: []byte(value)}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, "=")
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	return record
}

// awaitRecords waits, because Kafka answers a commit before its messages can be read.
func (o operator) awaitRecords(topic string, count int) (records []*kgo.Record) {
	o.t.Helper()
	o.await(func() bool {
		records = o.Records(topic)
		return len(records) >= count
	})
	require.Equal(o.t, count, len(records))
	return records
}

func TestReplayRestoresARejectedMessageOnce(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic, dead := o.Topic(3), o.Topic(2)
		original := &kgo.Record{Topic: topic, Partition: 2, Key: []byte("k\x00"), Value: []byte("{\xff"), Timestamp: time.Now().Add(-time.Hour).Truncate(time.Millisecond),
			Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a"}, {Key: "qkafka.trace", Value: []byte("own")}}}
		o.ProduceRecords(original)
		ingest := fmt.Sprintf("ingest %s --checkpoint %s/at --to file://%s --decode json --dead-letter %s --stop-at-end", topic, t.TempDir(), t.TempDir(), dead)
		o.does(ingest)
		one := "topic,letters\n" + topic + ",1\n"
		assert.Equal(t, one, o.does("replay --format csv --dry-run "+dead))
		assert.False(t, o.Exists("qkafka-replay-"+dead))
		assert.Equal(t, one, o.does("replay --format csv -X transactional.id=mine "+dead))
		assert.Empty(t, o.does("replay "+dead))
		got := o.awaitRecords(topic, 2)[1]
		assert.Equal(t, []any{original.Partition, original.Key, original.Value, original.Headers, original.Timestamp.UnixMilli()},
			[]any{got.Partition, got.Key, got.Value, got.Headers, got.Timestamp.UnixMilli()})

		o.does(ingest) // which rejects it again, as a new letter
		assert.Equal(t, one, o.does("replay --format csv "+dead))
		o.awaitRecords(topic, 3)
	})
}

func TestReplayStopsForLettersThatItCannotSend(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic, dead, gone := o.Topic(1), o.Topic(1), o.TopicName()
		o.refuses("replay "+gone, "no such topic")
		o.ProduceRecords(letter(dead, "twice rejected", "qkafka.error=", "qkafka.topic=first", "qkafka.error=", "qkafka.topic="+topic, "qkafka.partition=7"),
			letter(dead, "bare"), letter(dead, "orphan", "qkafka.topic="+gone), letter(dead, "loop", "qkafka.topic="+dead))
		o.refuses("replay "+dead, "offset 1: cannot be sent: it has no header qkafka.topic")
		o.refuses("replay "+dead+" --default-topic "+topic, gone+" does not exist")
		assert.Empty(t, o.Records(topic))

		got := run(t, "", o.env, "replay", dead, "--default-topic", topic, "--skip-unsendable")
		require.Zero(t, got.Status, got.Stderr)
		assert.Equal(t, 2, strings.Count(got.Stderr, "skipping"), got.Stderr)
		records := o.awaitRecords(topic, 2)
		assert.Equal(t, letter("", "", "qkafka.error=", "qkafka.topic=first").Headers, records[0].Headers)
		assert.Equal(t, "bare", string(records[1].Value))
		assert.False(t, o.Exists(gone))

		o.Recreate(dead, 1)
		o.ProduceRecords(letter(dead, "in a new log", "qkafka.topic="+topic))
		o.does("replay " + dead)
		o.awaitRecords(topic, 3)
	})
}

func TestReplaysThatAreKilledOrRaceSendEachLetterOnce(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		const partitions, count = 12, 600 // each partition takes a transaction
		topic, dead := o.Topic(1), o.Topic(partitions)
		var letters []*kgo.Record
		var want []string
		for n := range count {
			want = append(want, strconv.Itoa(n))
			letters = append(letters, letter(dead, want[n], "qkafka.topic="+topic))
			letters[n].Partition = int32(n % partitions)
		}
		o.ProduceRecords(letters...)
		begin := func() *exec.Cmd {
			cmd := start(t, o.env, "replay", dead)
			require.NoError(t, cmd.Start())
			return cmd
		}
		killed, admin := begin(), o.admin()
		o.await(func() bool {
			ends, err := admin.ListEndOffsets(t.Context(), topic)
			return err == nil && ends[topic][0].Offset > 2*count/partitions
		})
		_ = killed.Process.Kill() // it may have ended
		_ = killed.Wait()
		for _, racer := range []*exec.Cmd{begin(), begin()} {
			_ = racer.Wait() // one may be fenced
		}
		o.does("replay " + dead)
		o.awaitRecords(topic, count)
		assert.ElementsMatch(t, want, o.Values(topic))
	})
}

func TestReplayOfLettersThatTheirTopicFindsTooLarge(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic, dead := o.Topic(1, "max.message.bytes=2000"), o.Topic(1)
		noise := func(texts int) (text string) {
			for range texts {
				text += rand.Text()
			}
			return text
		}
		// The first fits only compressed, the next sixty only apart, and the one before the last never.
		want := []string{strings.Repeat("x", 10_000)}
		for range 60 {
			want = append(want, noise(10))
		}
		var letters []*kgo.Record
		for _, value := range append(want, noise(400), "last") {
			letters = append(letters, letter(dead, value, "qkafka.topic="+topic))
		}
		o.ProduceRecords(letters...)
		o.refuses("replay "+dead, "raise max.message.bytes of that topic")
		o.awaitRecords(topic, len(want))

		assert.Equal(t, "topic,letters\n,1\n"+topic+",1\n", o.does("replay --format csv --skip-unsendable "+dead))
		assert.Empty(t, o.does("replay "+dead))
		o.awaitRecords(topic, len(want)+1)
		assert.Equal(t, append(want, "last"), o.Values(topic))
	})
}
