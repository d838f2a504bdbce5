// Command goclients is the Go baselines: the peer, and confluent-kafka-go's small
// calls. The harness runs it; see its process.go.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// decoders has the peer's modes. Each of its workers makes a decoder of its own.
var decoders = map[string]func() decoder{
	"json":     func() decoder { return decodeJSON },
	"avro":     func() decoder { return decodeAvro },
	"protobuf": newProtobufDecoder,
}

func main() {
	// The live heap is small, so the default would collect almost without pause.
	debug.SetGCPercent(400)
	total, err := run(strings.Join(os.Args[1:], " "), os.Getenv("BENCH_TOPIC"), settingsIn("BENCH_CONSUMER"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rows %d\nchecksum %d\n", total.rows, total.checksum)
}

func run(mode, topic string, cfg map[string]string) (tally, error) {
	if mode == "calls" {
		to := &sink{decode: decodeJSON}
		err := timeCalls(topic, cfg, to)
		to.sum()
		return to.tally, err
	}
	if decoders[mode] == nil {
		return tally{}, errors.New("usage: goclients json|avro|protobuf|calls")
	}
	return consume(topic, cfg, decoders[mode])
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

func setting(name string) int { return number(os.Getenv("BENCH_" + name)) }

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
