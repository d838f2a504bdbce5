// Command bench measures qkafka against tuned baselines, from the root of a built
// checkout. Every side runs in a process of its own, is timed from outside (but
// for the decoder alone), and must account for every row.
// A missed target is reported; only a wrong result fails. Given lists for -messages,
// -partitions and -compression, it runs every combination and ends with their ratios.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/qkafka/qkafka/tests/broker"
)

type options struct {
	only                       *regexp.Regexp
	runs, messages, partitions int
	brokers, compression       string
	during                     string
	headline, docs             bool
}

func main() {
	log.SetFlags(0)
	opts := options{only: regexp.MustCompile("")}
	flag.Func("only", "run the sides whose case/side name matches this `regexp`", func(text string) (err error) {
		opts.only, err = regexp.Compile(text)
		return err
	})
	flag.IntVar(&opts.runs, "runs", 5, "runs of each side, alternating; the median is reported")
	messages := flag.String("messages", "4000000", "messages in a run; some cases take a multiple")
	partitions := flag.String("partitions", "4", "partitions of each topic, unless a case has its own")
	compressions := flag.String("compression", "none", "none, gzip, snappy, lz4 or zstd, unless a case has its own")
	flag.StringVar(&opts.brokers, "brokers", os.Getenv(broker.OutsideBrokers), "use the cluster at this `address`, not an in-memory broker")
	flag.StringVar(&opts.during, "during", "", "shell `command` to run through each timed span, with the side's $PID")
	flag.BoolVar(&opts.headline, "headline", false, "run only the cases that measure the goals for consuming")
	flag.BoolVar(&opts.docs, "docs", false, "also print the chart and the tables of docs/performance.md")
	flag.Parse()

	settings, err := settingsOf(opts, *messages, *partitions, *compressions)
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, settings)
		stop()
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// settingsOf returns every combination of three lists, each of which has commas between its items.
func settingsOf(opts options, messages, partitions, compressions string) (settings []options, err error) {
	for count := range strings.SplitSeq(messages, ",") {
		for width := range strings.SplitSeq(partitions, ",") {
			for opts.compression = range strings.SplitSeq(compressions, ",") {
				opts.messages, _ = strconv.Atoi(count) // 0 is refused below
				opts.partitions, _ = strconv.Atoi(width)
				if _, known := codecs[opts.compression]; !known {
					return nil, fmt.Errorf("-compression %s: not a codec", opts.compression)
				}
				if min(opts.runs, opts.messages, opts.partitions) < 1 {
					return nil, errors.New("-runs, -messages and -partitions must be whole numbers, at least 1")
				}
				settings = append(settings, opts)
			}
		}
	}
	return settings, nil
}

func run(ctx context.Context, settings []options) (failures error) {
	results := make([][]result, len(settings))
	for i, opts := range settings {
		cases := headlineCases
		if !opts.headline {
			cases = slices.Concat(cases, otherCases)
		}
		for _, c := range cases {
			c.sides = slices.DeleteFunc(slices.Clone(c.sides), func(s side) bool { return !opts.only.MatchString(c.nameOf(s)) })
			if len(c.sides) > 0 {
				r, err := runCase(ctx, c, opts)
				results[i], failures = append(results[i], r), errors.Join(failures, err)
			}
			if ctx.Err() != nil {
				return failures
			}
		}
		if len(results[i]) == 0 {
			return fmt.Errorf("-only %s: matches no case/side", opts.only)
		}
		printReport(results[i], opts)
	}
	if len(settings) > 1 {
		printMatrix(results, settings)
	}
	return failures
}

// runCase alternates the sides, so that a slow spell of the machine falls on all
// of them. A side that fails is dropped and the others go on.
func runCase(ctx context.Context, c benchCase, opts options) (result, error) {
	opts.partitions, opts.compression = cmp.Or(c.partitions, opts.partitions), cmp.Or(c.compression, opts.compression)
	r := result{benchCase: c, samples: map[string][]figures{}, outside: opts.brokers != ""}
	measure := c.brokerless
	if measure == nil {
		kafka, err := connect(ctx, opts)
		if err != nil {
			return r, err
		}
		defer kafka.close()
		measure = func(_ context.Context, s side) (figures, error) {
			if c.untracked != nil {
				return c.untracked(kafka, s)
			}
			return runSide(kafka, s)
		}
	}
	var failures error
	for run := range opts.runs {
		for _, s := range c.sides {
			runs := c.runsOf(s, opts.runs)
			if run >= runs || len(r.samples[s.name]) < run || ctx.Err() != nil {
				continue
			}
			measured, err := measure(ctx, s)
			switch {
			case errors.Is(err, errNoQ), errors.Is(err, errNoKcat), errors.Is(err, errNoPython):
				r.skipped = append(r.skipped, fmt.Sprintf("%s (%v)", c.nameOf(s), err))
			case err != nil:
				delete(r.samples, s.name)
				failures = errors.Join(failures, fmt.Errorf("%s: %w", c.nameOf(s), err))
			default:
				r.samples[s.name] = append(r.samples[s.name], measured)
				log.Printf("%s, run %d of %d: %s", c.nameOf(s), run+1, runs, c.headline.format(measured[c.headline]))
			}
		}
	}
	return r, errors.Join(failures, ctx.Err())
}

func runSide(kafka *cluster, s side) (figures, error) {
	program, err := s.host()
	if err != nil {
		return nil, err
	}
	t, err := s.prepare(kafka)
	if err != nil {
		return nil, err
	}
	seen, err := observe(kafka.ctx, append(slices.Clone(program), s.mode), t, kafka.opts.during)
	if err == nil {
		err = t.check(seen.reported)
	}
	if t.scratch != "" && kafka.ctx.Err() == nil {
		err = errors.Join(err, kafka.deleteTopics(t.scratch))
	}
	return seen.figures(t.timedRows, t.calls), err
}
