package command_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/tests/broker"
	"github.com/qkafka/qkafka/tests/qsession"
)

// operator runs commands against one broker, under one fetcher.
type operator struct {
	*broker.Broker
	t   *testing.T
	env []string
}

func underEachFetcher(t *testing.T, test func(t *testing.T, o operator)) {
	t.Parallel()
	for _, fetcher := range []string{"direct", "librdkafka"} {
		t.Run(fetcher, func(t *testing.T) {
			t.Parallel()
			b := broker.Start(t)
			test(t, operator{b, t, []string{"QKAFKA_BROKERS=" + b.Addr(), "QKAFKA_FETCHER=" + fetcher, "QKAFKA_TIMEOUT=30s"}})
		})
	}
}

func (o operator) does(words string) string {
	o.t.Helper()
	got := run(o.t, "", o.env, strings.Fields(words)...)
	require.Zero(o.t, got.Status, got.Stderr)
	return got.Stdout
}

func (o operator) refuses(words, reason string) {
	o.t.Helper()
	got := run(o.t, "", o.env, strings.Fields(words)...)
	assert.Equal(o.t, 1, got.Status, words)
	assert.Contains(o.t, got.Stderr, reason)
}

func (o operator) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(o.Addr(), ",")...))
	require.NoError(o.t, err)
	o.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func (o operator) commit(group, topic string, offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	o.Committed(group, topic) // waits for a coordinator
	require.NoError(o.t, o.admin().CommitAllOffsets(o.t.Context(), group, offsets))
}

func (o operator) await(condition func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(qsession.Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(o.t, time.Now().Before(deadline), "the condition never held")
	}
}

func TestGroupsShowsMembersAndTheirPartitions(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic, idle := o.Topic(2), o.Group()
		o.refuses("groups "+idle, "no such consumer group")
		o.commit(idle, topic, 0)
		assert.Regexp(t, idle+`,Empty,classic,.*\[\]`, o.does("groups --format csv"))
		for _, protocol := range []string{"classic", "consumer"} {
			group := o.Group()
			member := start(t, o.env, "ingest", topic, "-G", group, "--to", "file://"+t.TempDir(), "-X", "client.id=desk", "-X", "group.protocol="+protocol)
			require.NoError(t, member.Start())
			t.Cleanup(func() { _ = member.Wait() })
			var listed string
			o.await(func() bool {
				listed = run(t, "", o.env, "groups", group).Stdout
				return strings.Contains(listed, "Stable") && strings.Contains(listed, "[0,1]")
			})
			named := strconv.Quote(topic)
			if protocol == "consumer" && os.Getenv(broker.OutsideBrokers) == "" && slices.Contains(o.env, "QKAFKA_FETCHER=librdkafka") {
				named = "null" // the development broker gives only the topic's id, which librdkafka's Go client drops
			}
			assert.Regexp(t, fmt.Sprintf(`^\{"group":%q,"state":"Stable","protocol":%q,"member":"[^"]+","client":"desk","host":"[^"/]+","topic":%s,"partitions":\[0,1\]\}\n$`,
				group, protocol, named), listed)
			assert.Contains(t, o.does("groups"), listed)
		}
	})
}

func TestLagOfEveryGroupIsAlsoInSeconds(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic, behind, level := o.Topic(1), o.Group(), o.Group()
		o.ProduceRecords(&kgo.Record{Topic: topic, Timestamp: time.Now().Add(-9000 * time.Second)},
			&kgo.Record{Topic: topic, Timestamp: time.Now().Add(-5000 * time.Second)})
		o.Transact(true, &kgo.Record{Topic: topic})
		o.commit(behind, topic, 1)
		o.commit(level, topic, 3)
		all := o.does("lag --format csv " + topic)
		assert.True(t, strings.HasPrefix(all, "group,topic,partition,committed,low,high,lag,seconds\n"), all)
		assert.Regexp(t, behind+","+topic+`,0,1,0,4,3,50\d\d\n`, all)
		assert.Contains(t, all, level+","+topic+",0,3,0,4,1,0\n", "only a transaction's marker is waiting")
		assert.Equal(t, 3, strings.Count(all, "\n"))
		assert.Contains(t, o.does("lag --format csv"), level+","+topic)
		assert.Regexp(t, "\n"+topic+`,0,1,0,4,3,50\d\d\n$`, o.does("lag --format csv -G "+behind))
	})
}

// terminalTyping returns a terminal at which a line has been typed.
func terminalTyping(t *testing.T, line string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	_, err = keyboard.WriteString(line + "\n")
	require.NoError(t, err)
	return terminal
}

func TestATopicIsCreatedAndDeletedOnlyOnRequest(t *testing.T) {
	underEachFetcher(t, func(t *testing.T, o operator) {
		topic := o.TopicName()
		o.refuses("topic create "+topic, "--partitions")
		o.refuses("topic create a/b --partitions 1", "not a topic name")
		o.refuses("topic create "+topic+" --partitions 1 --replicas 99", "creating "+topic)
		o.refuses("topic delete --yes "+topic, "no such topic")
		o.does("topic create --partitions 3 --compact " + topic)
		o.refuses("topic create --partitions 1 "+topic, "exists already")
		assert.Contains(t, o.does("topics --format csv"), topic+",3,0\n")
		configs, err := o.admin().DescribeTopicConfigs(t.Context(), topic)
		require.NoError(t, err)
		settings := map[string]string{}
		for _, config := range configs[0].Configs {
			settings[config.Key] = config.MaybeValue()
		}
		assert.Equal(t, "compact", settings["cleanup.policy"])

		assert.Contains(t, run(t, "y\n", append(o.env, "QKAFKA_YES=true"), "topic", "delete", topic).Stderr, "give --yes")
		answer := func(line string) error {
			cmd, terminal := start(t, o.env, "topic", "delete", topic), terminalTyping(t, line)
			cmd.Stdin, cmd.Stderr = terminal, terminal
			return cmd.Run()
		}
		require.Error(t, answer(""))
		require.True(t, o.Exists(topic))
		require.NoError(t, answer("y"))
		o.await(func() bool { return !o.Exists(topic) })

		other := o.TopicName()
		o.does("topic create --partitions 1 " + other)
		o.does("topic delete --yes " + other)
		o.await(func() bool { return !o.Exists(other) })
	})
}

func TestPubSendsRawLines(t *testing.T) {
	t.Parallel()
	b := broker.Start(t)
	for _, c := range []struct {
		flags, input string
		want         []string
	}{
		{"", "{not json\n\n a:b \r\n\xff\x00", []string{`null "{not json"`, `null " a:b "`, `null "\xff\x00"`}},
		{"-K :", "\ufeffk:a:b\nnokey\n:v\nk:\n", []string{`"k" "a:b"`, `null "nokey"`, `"" "v"`, `"k" ""`}},
		{`-K \t -Z --skip 1`, "title\nk\t\n\tv\n", []string{`"k" null`, `null "v"`}},
		{"-K =>", "a=b=>c\n", []string{`"a=b" "c"`}},
	} {
		topic := b.Topic(1)
		args := append([]string{"pub", "-b", b.Addr(), topic, "--format", "raw"}, strings.Fields(c.flags)...)
		require.Equal(t, outcome{}, run(t, c.input, nil, args...))
		require.Equal(t, outcome{}, run(t, "", nil, append(args, fileHolding(t, c.input))...))
		var got []string
		for _, record := range b.Records(topic) {
			got = append(got, quotedOrNull(record.Key)+" "+quotedOrNull(record.Value))
		}
		assert.Equal(t, append(c.want, c.want...), got, c.flags)
	}
	o := operator{b, t, []string{"QKAFKA_BROKERS=" + b.Addr()}}
	o.refuses("pub t -K :", "for --format raw")
	o.refuses("pub t --format raw --key sym", "no columns")
	o.refuses(`pub t --format raw -K \n`, "no line end")
	o.refuses("pub t --format raw --delimiter ;", "for CSV")
	o.refuses("pub t --format raw", "no records")
	o.refuses("pub t --format raw "+fileHolding(t, "a\rb\r"), "CR alone")
}

func quotedOrNull(field []byte) string {
	if field == nil {
		return "null"
	}
	return fmt.Sprintf("%q", field)
}
