package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const patienceMillis = 60_000

// timed reports the mean time of a call.
func timed(name string, count int, call func() error) {
	start := time.Now()
	for range count {
		if err := call(); err != nil {
			log.Fatal(name, ": ", err)
		}
	}
	fmt.Println(name, time.Since(start).Nanoseconds()/int64(count))
}

// timeCalls makes the small calls of the C and q sides with confluent-kafka-go.
func timeCalls(topic string, cfg map[string]string, to *sink) error {
	var producer, admin *confluent.Producer
	var consumer *confluent.Consumer
	out, reports := os.Getenv("BENCH_OUT"), make(chan confluent.Event, setting("PUBLISHES"))
	message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &out, Partition: confluent.PartitionAny}, Value: []byte(os.Getenv("BENCH_MESSAGE"))}
	publish := func() error { return producer.Produce(message, reports) }
	delivered := func() error { return (<-reports).(*confluent.Message).TopicPartition.Error }
	publishSync := func() error { return errors.Join(publish(), delivered()) }

	mark("start")
	timed("open-and-publish", 1, func() (err error) {
		if producer, err = newProducer(); err != nil {
			return err
		}
		return publishSync()
	})
	timed("sync-publish", setting("SYNCS"), publishSync)
	timed("publishes-and-flush", 1, func() (err error) {
		timed("publish", cap(reports), publish)
		for i := 0; i < cap(reports) && err == nil; i++ {
			err = delivered()
		}
		return err
	})
	timed("first-row", 1, func() (err error) {
		if consumer, err = confluent.NewConsumer(configOf(cfg)); err != nil {
			return err
		}
		return errors.Join(consumer.Subscribe(topic, nil), pollUntil(consumer, to, 1))
	})
	if err := pollUntil(consumer, to, setting("ROWS")); err != nil {
		return err
	}
	timed("commit", setting("COMMITS"), func() error {
		_, err := consumer.CommitOffsets([]confluent.TopicPartition{{Topic: &topic, Offset: 1}})
		return err
	})
	timed("first-metadata", 1, func() (err error) {
		if admin, err = newProducer(); err != nil {
			return err
		}
		return listPartitions(admin)
	})
	timed("metadata", 1, func() error { return listPartitions(admin) })
	timed("close", 1, func() error {
		var group sync.WaitGroup
		defer group.Wait()
		group.Go(producer.Close)
		group.Go(admin.Close)
		return consumer.Close()
	})
	mark("stop")
	return nil
}

func configOf(cfg map[string]string) *confluent.ConfigMap {
	settings := confluent.ConfigMap{}
	for key, value := range cfg {
		settings[key] = value
	}
	return &settings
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

// newProducer makes one whose reports copy nothing, and whose unused channels are small.
func newProducer() (*confluent.Producer, error) {
	config := *configOf(settingsIn("BENCH_PRODUCER"))
	config["go.delivery.report.fields"], config["go.events.channel.size"], config["go.produce.channel.size"] = "none", 100, 0
	return confluent.NewProducer(&config)
}

// listPartitions finds every partition and its watermarks. It has a client of its own,
// as ours has, since a consumer's requests wait behind its open fetch.
func listPartitions(producer *confluent.Producer) error {
	metadata, err := producer.GetMetadata(nil, true, patienceMillis)
	if err != nil {
		return err
	}
	for _, end := range []confluent.Offset{confluent.OffsetBeginning, confluent.OffsetEnd} {
		var partitions []confluent.TopicPartition
		for name, topic := range metadata.Topics {
			for _, partition := range topic.Partitions {
				partitions = append(partitions, confluent.TopicPartition{Topic: &name, Partition: partition.ID, Offset: end})
			}
		}
		if _, err := producer.OffsetsForTimes(partitions, patienceMillis); err != nil {
			return err
		}
	}
	return nil
}
