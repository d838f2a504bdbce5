package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

func printReport(results []result, opts options) {
	printSides(results)
	printTargets(results)
	if opts.docs {
		printDocs(results)
	}
	memory, _ := procBytes("/proc/meminfo", "MemTotal")
	fmt.Printf("\n%s, %d cores, %d GiB, %s. Broker: %s. %d messages, %d partitions, compression %s, median of %d.\n",
		cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH), runtime.NumCPU(), memory>>30, runtime.Version(),
		cmp.Or(opts.brokers, "in memory, on loopback"), opts.messages, opts.partitions, opts.compression, opts.runs)
	for _, r := range results {
		if len(r.skipped) > 0 {
			fmt.Printf("\n*** SKIPPED: %s ***\n", strings.Join(r.skipped, ", "))
		}
	}
}

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func printHeading(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printSides(results []result) {
	printHeading("Side", "Rows timed", "Result", "Range of runs", "CPU per row", "Peak memory")
	for _, r := range results {
		for _, s := range r.sides {
			values := r.sorted(s.name, r.headline)
			if len(values) == 0 {
				continue
			}
			cell := func(m metric) string {
				if value, measured := r.median(s.name, m); measured {
					return m.format(value)
				}
				return ""
			}
			spread := ""
			if len(values) > 1 {
				spread = r.headline.format(slices.Min(values)) + " to " + r.headline.format(slices.Max(values))
			}
			printRow(r.nameOf(s), cell(timedRows), cell(r.headline), spread, cell(cpuPerRow), cell(peakMemory))
		}
	}
}

func printTargets(results []result) {
	printHeading("Case", "Measure", "Result", "Target", "Verdict")
	for _, r := range results {
		for _, t := range r.targets {
			if j, measured := r.judge(t); measured {
				printRow(r.name, t.String(), j.shown(), j.bound, j.verdict())
			}
		}
	}
}

// printMatrix gives each target a row, and each setting a column.
func printMatrix(results [][]result, settings []options) {
	heading := []string{"Case", "Measure"}
	for _, opts := range settings {
		heading = append(heading, fmt.Sprintf("%d on %d, %s", opts.messages, opts.partitions, opts.compression))
	}
	printHeading(heading...)
	for c, first := range results[0] {
		for _, t := range first.targets {
			if _, measured := first.judge(t); measured {
				row := []string{first.name, t.String()}
				for _, column := range results {
					j, _ := column[c].judge(t)
					row = append(row, j.figure)
				}
				printRow(row...)
			}
		}
	}
}

func (t target) String() string {
	return strings.TrimSuffix(t.metric.name+": "+t.side+" / "+t.against, " / ")
}

// A judgement is a target's figure beside its bound. operands has the two figures of a ratio.
type judgement struct {
	figure, operands, bound string
	missed                  bool
}

func (j judgement) shown() string { return strings.TrimSpace(j.figure + " " + j.operands) }

func (j judgement) verdict() string {
	switch {
	case j.bound == "":
		return ""
	case j.missed:
		return "MISSED"
	}
	return "met"
}

// judge reports false if one of the target's sides did not run.
func (r result) judge(t target) (j judgement, measured bool) {
	value, measured := r.median(t.side, t.metric)
	unit := t.metric
	if t.against != "" {
		other, otherMeasured := r.median(t.against, t.metric)
		j.operands = fmt.Sprintf("(%s / %s)", unit.format(value), unit.format(other))
		value, measured, unit = value/other, measured && otherMeasured, metric{layout: "%.2fx"}
	}
	if r.outside {
		t.atLeast = cmp.Or(t.onKafka, t.atLeast)
	}
	j.figure = unit.format(value)
	switch {
	case t.atLeast > 0:
		j.bound, j.missed = "at least "+unit.format(t.atLeast), value < t.atLeast
	case t.atMost > 0:
		j.bound, j.missed = "at most "+unit.format(t.atMost), value > t.atMost
	}
	return j, measured
}
