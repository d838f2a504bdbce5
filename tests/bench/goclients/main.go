// Command goclients is the Go baselines: each consumes trades in a group and
// decodes them into columns. The harness runs it; see its process.go.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A client passes each message to the sink until the sink is full.
var clients = map[string]struct {
	poll   func(topic string, cfg map[string]string, to *sink) error
	decode decoder
}{
	"confluent": {pollConfluent, decodeJSON},
	"franz":     {pollFranz, decodeJSON},
	"avro":      {pollConfluent, decodeAvro},
	"protobuf":  {pollConfluent, decodeProtobuf},
	"calls":     {timeCalls, decodeJSON},
}

func main() {
	if len(os.Args) != 2 || clients[os.Args[1]].poll == nil {
		log.Fatal("usage: goclients confluent|franz|avro|protobuf|calls")
	}
	// The live heap is small, so the default would collect almost without pause.
	debug.SetGCPercent(400)
	client := clients[os.Args[1]]
	to := &sink{decode: client.decode, openers: number(os.Getenv("BENCH_OPENERS")), want: number(os.Getenv("BENCH_ROWS"))}
	if err := client.poll(os.Getenv("BENCH_TOPIC"), settingsIn("BENCH_CONSUMER"), to); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rows %d\nchecksum %d\n", to.rows, to.checksum)
}

// settingsIn returns the settings of every client, and those of one role.
func settingsIn(role string) map[string]string {
	cfg := map[string]string{}
	for setting := range strings.FieldsSeq(os.Getenv("BENCH_CFG") + " " + os.Getenv(role)) {
		key, value, _ := strings.Cut(setting, "=")
		cfg[key] = value
	}
	return cfg
}

func configOf(cfg map[string]string) *confluent.ConfigMap {
	settings := confluent.ConfigMap{}
	for key, value := range cfg {
		settings[key] = value
	}
	return &settings
}

func pollConfluent(topic string, cfg map[string]string, to *sink) error {
	consumer, err := confluent.NewConsumer(configOf(cfg))
	if err != nil {
		return err
	}
	defer consumer.Close()
	if err = consumer.Subscribe(topic, nil); err != nil {
		return err
	}
	return pollUntil(consumer, to, to.want)
}

func pollUntil(consumer *confluent.Consumer, to *sink, rows int) (err error) {
	for err == nil && to.rows < rows {
		switch event := consumer.Poll(100).(type) {
		case *confluent.Message:
			err = to.add(event.Value)
		case confluent.Error:
			err = event
		}
	}
	return err
}

func pollFranz(topic string, cfg map[string]string, to *sink) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(cfg["bootstrap.servers"], ",")...),
		kgo.ConsumerGroup(cfg["group.id"]), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.FetchMaxWait(time.Duration(number(cfg["fetch.wait.max.ms"]))*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for err == nil && !to.full() {
		fetches := client.PollFetches(context.Background())
		err = fetches.Err()
		for records := fetches.RecordIter(); err == nil && !records.Done(); {
			err = to.add(records.Next().Value)
		}
	}
	return err
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return n
}

// mark tells the harness that a point is reached, and waits while it measures.
func mark(name string) {
	fmt.Println(name)
	if _, err := bufio.NewReader(os.Stdin).ReadString('\n'); err != nil {
		log.Fatal(err)
	}
}
