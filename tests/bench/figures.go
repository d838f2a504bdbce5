package main

import (
	"fmt"
	"slices"
)

// A metric is something measured in a run.
type metric struct{ name, layout string }

var (
	timedRows   = metric{"rows timed", "%.0f"}
	rate        = metric{"rate", "%.3f M/s"}
	cpuPerRow   = metric{"CPU per row", "%.0f ns"}
	peakMemory  = metric{"peak memory", "%.0f MB"}
	addedMemory = metric{"memory above the host's", "%.0f MB"}
	callTime    = metric{"time per call", "%.2f ms"}
	messageTime = metric{"time per message", "%.0f ns"}
	byteTime    = metric{"time per byte", "%.2f ns"}
	coreShare   = metric{"share of a core", "%.2f%%"}
	overUpsert  = metric{"cost against upsert", "%.2fx"}
	overResult  = metric{"peak memory over the result's size", "%.2fx"}
	p50, p99    = micros("p50"), micros("p99")
)

// micros is a time that a side reports under that name, in nanoseconds.
func micros(name string) metric { return metric{name, "%.1f µs"} }

func (m metric) format(value float64) string { return fmt.Sprintf(m.layout, value) }

// figures has the metrics that apply to one run.
type figures map[metric]float64

func (o *observation) figures(rows, calls int) figures {
	f := figures{
		peakMemory:  float64(o.peakBytes) / 1e6,
		addedMemory: float64(o.peakBytes-o.hostBytes) / 1e6,
		coreShare:   100 * o.cpu.Seconds() / o.span.Seconds(),
	}
	if rows > 0 {
		f[timedRows] = float64(rows)
		f[rate] = float64(rows) / o.span.Seconds() / 1e6
		f[cpuPerRow] = float64(o.cpu.Nanoseconds()) / float64(rows)
	}
	if calls > 0 {
		f[callTime] = 1e3 * o.span.Seconds() / float64(calls)
	}
	for name, nanoseconds := range o.reported {
		f[micros(name)] = float64(nanoseconds) / 1e3
	}
	if size, given := o.reported["result-bytes"]; given {
		f[overResult] = float64(o.peakBytes) / float64(size)
	}
	if upsert, given := f[micros("upsert")]; given {
		f[overUpsert] = f[micros("change")] / upsert
	}
	return f
}

// result is every run of a case, by side.
type result struct {
	benchCase
	samples map[string][]figures
	skipped []string
	// outside is whether the cluster was not the in-memory broker.
	outside bool
}

// sorted returns a side's metric from each run that has it.
func (r result) sorted(side string, m metric) (values []float64) {
	for _, run := range r.samples[side] {
		if value, measured := run[m]; measured {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func (r result) median(side string, m metric) (value float64, measured bool) {
	values := r.sorted(side, m)
	if len(values) == 0 {
		return 0, false
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}
