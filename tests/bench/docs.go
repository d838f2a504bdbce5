package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// labels has the manual's words for a case/side, or for a side of any case. Any other is shown by its name.
var labels = map[string]string{
	"peer":                   "The peer",
	"librdkafka":             "Bare librdkafka",
	"consume/c-batches":      "JSON to a C target",
	"consume/c-inferred":     "JSON to a C target, inferred types",
	"consume/q-function":     "JSON to a q function",
	"consume/q-raw-jk":       "`.j.k` on each message",
	"consume-lz4/c-batches":  "JSON to a C target, lz4",
	"consume-1/c-batches":    "JSON to a C target, 1 partition",
	"consume-64/c-batches":   "JSON to a C target, 64 partitions",
	"schemas/c-avro":         "Avro to a C target",
	"schemas/c-protobuf":     "Protobuf to a C target",
	"schemas/peer-avro":      "The peer, with twmb/avro",
	"schemas/peer-protobuf":  "The peer, with Google's protobuf",
	"read/c-read":            "A whole read in C",
	"read/c-subscribe":       "A subscription that keeps the same columns",
	"read-q/q-read":          "A whole read in q",
	"read-q/q-subscribe":     "A subscription that keeps the same columns",
	"command/read-raw":       "`read --format raw`",
	"command-1/read-raw":     "`read` of 1 message",
	"command-1000/read-raw":  "`read` of 1,000 messages",
	"load-1/pub-json":        "`pub` of 1 message",
	"load-1000/pub-json":     "`pub` of 1,000 messages",
	"kcat-json":              "kcat",
	"kcat":                   "kcat",
	"csv/read-csv":           "`read --format csv`",
	"csv/kcat-jq-csv":        "kcat piped to jq",
	"parquet/ingest":         "`ingest` to Parquet",
	"parquet/python":         "confluent-kafka and pyarrow",
	"latency/c-target":       "Publish to target",
	"memory-none/c":          "A backlog on 64 partitions, in C",
	"memory-none/q":          "A backlog on 64 partitions, in q",
	"memory-lz4/c":           "An lz4 backlog on 64 partitions, in C",
	"memory-lz4/q":           "An lz4 backlog on 64 partitions, in q",
	"memory-zstd/c":          "A zstd backlog on 64 partitions, in C",
	"memory-zstd/q":          "A zstd backlog on 64 partitions, in q",
	"idle/c":                 "An idle subscription on 1,000 partitions, in C",
	"idle/q":                 "An idle subscription on 1,000 partitions, in q",
	"ingest/q-ingest":        "`ingest` into q",
	"ingest/q-table":         "JSON into a q table",
	"ingest/q-function":      "A subscription to a q function",
	"pipeline/q-transaction": "A q pipeline under `transaction`",
	"pipeline/q-auto":        "The same under `auto`",
	"publish/c-append":       "`qk_append`",
	"publish/q-append":       "`.kafka.append`",
	"publish/q-jj-pub":       "`.j.j` and `.kafka.pub` on each row",
	"load/pub-json":          "`pub` of JSON lines, all checked first",
	"load/kcat-json":         "kcat, which checks nothing",
	"load/pub-csv":           "`pub` of CSV",
	"load/jq-kcat-csv":       "jq piped to kcat",
}

func (r result) label(side string) string {
	name := r.name + "/" + side
	return cmp.Or(labels[name], labels[side], name)
}

// printDocs prints the chart and the tables of docs/performance.md.
func printDocs(results []result) {
	var ratios, measures [][]string
	for _, r := range results {
		if r.name == "consume" {
			printChart(r)
		}
		for _, t := range r.targets {
			j, measured := r.judge(t)
			if !measured {
				continue
			}
			ours, goal := r.label(t.side), j.bound
			if t.metric != rate {
				ours += ": " + t.metric.name
			}
			if j.missed {
				goal += ", missed"
			}
			if t.against == "" {
				measures = append(measures, []string{ours, j.figure, goal})
			} else {
				ratios = append(ratios, []string{ours, r.label(t.against), j.shown(), goal})
			}
		}
	}
	printTable(ratios, "Ours", "Against", "Ratio", "Goal")
	printTable(measures, "Measure", "Result", "Goal")
}

func printChart(r result) {
	const longestBar = 50
	rates, fastest := map[string]float64{}, 0.0
	var names []string
	for _, s := range r.sides {
		if value, measured := r.median(s.name, rate); measured {
			name := strings.ReplaceAll(r.label(s.name), "`", "")
			names, rates[name], fastest = append(names, name), value, max(fastest, value)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(rates[a], rates[b]) })
	fmt.Print("\n```\nJSON trades into typed columns, millions a second\n\n")
	for _, name := range names {
		fmt.Printf("%-35s %5.2f  %s\n", name, rates[name], strings.Repeat("#", int(math.Ceil(longestBar*rates[name]/fastest))))
	}
	fmt.Println("```")
}

func printTable(rows [][]string, heading ...string) {
	printHeading(heading...)
	for _, row := range rows {
		printRow(row...)
	}
}
