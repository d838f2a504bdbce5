package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

var decodeTests = built("decode.test", func(out string) error {
	_, err := output("go", "test", "-c", "-o", out, "./decode")
	return err
})

// decodeCase times the decoder alone, on one core but for cores-two. The shapes, the baselines and
// the check that both give the same cells are BenchmarkDecode's, in decode.
func decodeCase() benchCase {
	c := benchCase{name: "decode", headline: messageTime, brokerless: runDecodeSide}
	add := func(shape, variant string) string {
		c.sides = append(c.sides, side{name: shape + "-" + variant, host: decodeTests, mode: "^" + shape + "$/" + variant})
		return shape + "-" + variant
	}
	// How many times as fast as goccy each shape must be.
	goals := map[string]float64{"wide": 2, "nested": 2, "text": 2.5, "shuffled": 2, "sparse": 2, "1MB": 2,
		"route": 1, "ignore": 1, "parent": 2, "positional": 2, "fills": 2}
	for _, shape := range []string{"wide", "nested", "text", "shuffled", "sparse", "1MB"} {
		ours := add(shape, "ours")
		c.targets = append(c.targets,
			target{metric: messageTime, side: add(shape, "goccy"), against: ours, atLeast: goals[shape]},
			target{metric: byteTime, side: add(shape, "tenfold"), against: ours, atMost: 1.3})
	}
	for _, feed := range []string{"route", "parent", "fills", "ignore", "positional"} {
		ours := add(feed, "ours")
		c.targets = append(c.targets, target{metric: messageTime, side: add(feed, "goccy"), against: ours, atLeast: goals[feed]})
	}
	c.targets = append(c.targets, target{metric: messageTime, side: add("cores", "one"), against: add("cores", "two"), atLeast: 1.5})
	return c
}

func runDecodeSide(ctx context.Context, s side) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	out, err := child(ctx, program[0], "-test.run=^$", "-test.bench=BenchmarkDecode/"+s.mode, "-test.benchtime=100ms", "-test.cpu=1").Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	units := map[string]metric{"ns/message": messageTime, "ns/byte": byteTime}
	measured, words := figures{}, strings.Fields(string(out))
	for i := 1; i < len(words); i++ {
		if m, known := units[words[i]]; known {
			if measured[m], err = strconv.ParseFloat(words[i-1], 64); err != nil {
				return nil, err
			}
		}
	}
	if len(measured) < len(units) {
		return nil, fmt.Errorf("no timings in %q", out)
	}
	return measured, nil
}
