package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/qkafka/qkafka/tests/bench/trade"
)

const (
	publishSettings = ` -b "$1" -X enable.idempotence=true -X compression.codec="$4"`
	pubCommand      = `build/qkafka pub "$2" "$3"` + publishSettings
	kcatPublish     = `kcat -P -t "$2"` + publishSettings
)

// loadCase times the publishing of a file, from the start of a pipeline to its exit.
func loadCase() benchCase {
	const fromCSV = `split(",") | {time: .[0], sym: .[1]} + (.[2:] | map(tonumber) | {px: .[0], size: .[1], bid: .[2], ask: .[3], id: .[4]})`
	return benchCase{
		name: "load", headline: rate, untracked: runLoad,
		sides: []side{
			{name: "pub-json", host: shell(), mode: pubCommand},
			{name: "kcat-json", host: shell("kcat"), mode: kcatPublish + ` -l "$3"`},
			{name: "pub-csv", host: shell(), mode: pubCommand},
			{name: "jq-kcat-csv", host: shell("kcat", "jq"), mode: `tail -n +2 "$3" | jq -Rc '` + fromCSV + `' | ` + kcatPublish},
		},
		targets: []target{
			{metric: rate, side: "pub-json", against: "kcat-json", atLeast: 1.2},
			{metric: rate, side: "pub-csv", against: "jq-kcat-csv", atLeast: 1},
		},
	}
}

func runLoad(c *cluster, s side) (figures, error) {
	// Through jq, the full count would take minutes.
	count, isCSV := times(0.5)(c.opts.messages), strings.HasSuffix(s.name, "csv")
	if isCSV {
		count = times(0.125)(count)
	}
	return loadTrades(c, s, count, isCSV)
}

func loadTrades(c *cluster, s side, count int, isCSV bool) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "qkafka-bench")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	text, want := tradesAsText(count, isCSV)
	_, err = file.Write(text)
	topic, topicErr := c.newTopic()
	if err = errors.Join(err, file.Close(), topicErr); err != nil {
		return nil, err
	}
	measured, err := timeScript(c, append(program, s.mode, s.name, c.addr, topic, file.Name(), c.opts.compression), nil, want.rows)
	if err == nil {
		err = (&trial{want: want, published: func() (tally, error) { return c.readBack(topic) }}).check(nil)
	}
	return measured, errors.Join(err, c.deleteTopics(topic))
}

func tradesAsText(count int, isCSV bool) (text []byte, holds tally) {
	if isCSV {
		text = []byte(tradeFields + "\n")
	}
	for i := range count {
		t := trade.Nth(i)
		if holds.add(t, nil); isCSV {
			text = fmt.Appendf(text, "%s,%s,%.2f,%d,%.2f,%.2f,%d\n", t.Time.Format(time.RFC3339Nano), t.Sym, t.Px, t.Size, t.Bid, t.Ask, t.ID)
		} else {
			text = append(t.AppendJSON(text), '\n')
		}
	}
	return text, holds
}
