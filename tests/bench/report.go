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
			if cells, measured := r.judge(t); measured {
				printRow(cells...)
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
			if cells, measured := first.judge(t); measured {
				row := slices.Clone(cells[:2])
				for _, column := range results {
					cells, _ = column[c].judge(t)
					figure, _, _ := strings.Cut(cells[2], " (")
					row = append(row, figure)
				}
				printRow(row...)
			}
		}
	}
}

// judge returns a target's row, unless one of its sides did not run.
func (r result) judge(t target) (cells []string, measured bool) {
	value, measured := r.median(t.side, t.metric)
	what, shown, unit := t.metric.name+": "+t.side, t.metric.format(value), t.metric
	if t.against != "" {
		other, otherMeasured := r.median(t.against, t.metric)
		value, measured, unit = value/other, measured && otherMeasured, metric{layout: "%.2fx"}
		what += " / " + t.against
		shown = fmt.Sprintf("%s (%s / %s)", unit.format(value), shown, t.metric.format(other))
	}
	var bound, verdict string
	var met bool
	switch {
	case t.atLeast > 0:
		bound, met = "at least "+unit.format(t.atLeast), value >= t.atLeast
	case t.atMost > 0:
		bound, met = "at most "+unit.format(t.atMost), value <= t.atMost
	}
	if met {
		verdict = "met"
	} else if bound != "" {
		verdict = "MISSED"
	}
	return []string{r.name, what, shown, bound, verdict}, measured
}
