// Command soak runs a producer and a group of consumers through seeded faults on
// three real Kafka brokers, and checks what was acknowledged, delivered and
// committed against docs/guarantees.md. A seed fixes the faults and their order,
// but not how they fall among the messages.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/qkafka/qkafka/tests/cluster"
)

var (
	seeds    = flag.Uint64("seeds", 20, "how many seeds to run")
	first    = flag.Uint64("first", 1, "the first seed")
	messages = flag.Int64("messages", 10_000_000, "the fewest messages to publish, over all seeds")
	short    = flag.Bool("short", false, "default to two seeds that have every kind of fault between them, with shorter pauses")
	sabotage = flag.Bool("sabotage", false, "commit before the target, to show that the checker reports loss")
	consumed = flag.String("consume", "", "internal: be a consumer, with these orders")
)

func main() {
	if flag.Parse(); *short {
		*first, *seeds, *messages = 3, 2, 400_000
		flag.Parse() // flags that were given outrank those
	}
	var err error
	if *consumed != "" {
		err = consume(*consumed)
	} else {
		err = soak()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak() error {
	if *seeds == 0 || *messages <= 0 {
		return fmt.Errorf("-seeds and -messages must be above 0, got %d and %d", *seeds, *messages)
	}
	brokers, err := cluster.Start(cluster.Config{Brokers: brokerCount, Properties: map[string]string{"group.consumer.session.timeout.ms": brokerSessionMillis}})
	if err != nil {
		return err
	}
	defer brokers.Close()
	admin, err := newAdmin(brokers.Addr())
	if err != nil {
		return err
	}
	defer admin.Close()

	var failed int
	var total int64
	for seed := *first; seed < *first+*seeds; seed++ {
		t := &trial{
			cluster: brokers, admin: admin, random: rand.New(rand.NewPCG(seed, 0)),
			name: fmt.Sprint("soak", seed), fetcher: fetcherOf(seed), sabotage: *sabotage, notices: map[string]int{},
		}
		t.schedule = scheduleOf(seed, *short, t.random)
		if t.folder, err = os.MkdirTemp("", "qkafka-"+t.name+"-"); err != nil {
			return err
		}
		if !judge(t, seed, (*messages-1)/int64(*seeds)+1) {
			failed++
		}
		total += t.acknowledged()
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, *seeds)
	}
	fmt.Printf("%d seeds passed, with %d messages\n", *seeds, total)
	return nil
}

// fetcherOf alternates the fetchers, unless the environment names one. It counts
// the seed's bits, since an even seed already means certain faults.
func fetcherOf(seed uint64) string {
	return cmp.Or(os.Getenv("QKAFKA_FETCHER"), either(bits.OnesCount64(seed)%2 == 0, "direct", "librdkafka"))
}

// judge runs a trial, prints its line and reports whether it passed.
func judge(t *trial, seed uint64, quota int64) bool {
	began := time.Now()
	err := t.run(quota)
	var v verdict
	for h := t.log; h != nil; h = h.replaces {
		part := check(h)
		v.violations, v.allowedRepeats = append(v.violations, part.violations...), v.allowedRepeats+part.allowedRepeats
	}
	passed := err == nil && len(v.violations) == 0
	fmt.Printf("seed %-3d %-4s %-10s %-45s %3.0f s, %d messages, %d consumers, %d allowed repeats, notices %s\n",
		seed, either(passed, "ok", "FAIL"), t.fetcher, t.schedule, time.Since(began).Seconds(),
		t.acknowledged(), len(t.started), v.allowedRepeats, strings.TrimPrefix(fmt.Sprint(t.notices), "map"))
	if passed {
		_ = os.RemoveAll(t.folder)
		return true
	}
	if err != nil {
		fmt.Println("   ", err)
	}
	for _, violation := range v.violations {
		fmt.Println("   ", violation)
	}
	fmt.Printf("    faults: %v\n    logs: %s\n    rerun: go run ./tests/soak -first %d -seeds 1 -messages %d%s%s\n",
		t.faults, t.folder, seed, quota, either(*short, " -short", ""), either(*sabotage, " -sabotage", ""))
	return false
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
