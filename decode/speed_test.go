package decode_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	goccy "github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/table"
)

// workload is a shape of message, and the rival's way to read it: goccy into a
// matching struct, whose fields are then appended to columns.
type workload struct {
	options      dict
	payloads     []string
	rival        rival
	routes       []decode.Route
	routeOptions dict
}

// rival returns a slice for each column, by name.
type rival func(testing.TB, *table.Messages) map[string]any

type trade struct {
	Sym   string    `json:"sym"`
	Px    float64   `json:"px"`
	Qty   int64     `json:"qty"`
	Side  string    `json:"side"`
	Venue string    `json:"venue"`
	ID    int64     `json:"id"`
	Time  time.Time `json:"time"`
}

type nestedTrade struct {
	Sym  string `json:"sym"`
	Fill struct {
		Px    float64 `json:"px"`
		Qty   int64   `json:"qty"`
		Order struct {
			Side  string `json:"side"`
			Venue string `json:"venue"`
			ID    int64  `json:"id"`
		} `json:"order"`
	} `json:"fill"`
	Time time.Time `json:"time"`
}

type wrappedTrade struct {
	Data trade `json:"data"`
}

type tradesUnderParent struct {
	Arg struct {
		Sym string `json:"sym"`
	} `json:"arg"`
	Data []trade `json:"data"`
}

type tradeEvent struct {
	Event string `json:"ev"`
	trade
}

type tradeColumns struct {
	sym, side, venue []string
	px               []float64
	qty, id, time    []int64
}

func (c *tradeColumns) add(t *trade) {
	c.sym, c.side, c.venue = append(c.sym, t.Sym), append(c.side, t.Side), append(c.venue, t.Venue)
	c.px, c.qty, c.id, c.time = append(c.px, t.Px), append(c.qty, t.Qty), append(c.id, t.ID), append(c.time, t.Time.UnixNano()-qEpochNanos)
}

const qEpochNanos = 946_684_800e9

// tradeRival reads each message into an M, and adds the trades that it holds.
func tradeRival[M any](add func(*tradeColumns, *M)) rival {
	var zero M
	return tradeRivalFrom(zero, add)
}

// tradeRivalFrom starts each message from blank.
func tradeRivalFrom[M any](blank M, add func(*tradeColumns, *M)) rival {
	rows := 0
	return func(b testing.TB, ms *table.Messages) map[string]any {
		c := tradeColumns{make([]string, 0, rows), make([]string, 0, rows), make([]string, 0, rows),
			make([]float64, 0, rows), make([]int64, 0, rows), make([]int64, 0, rows), make([]int64, 0, rows)}
		var message M
		for i := range ms.List {
			message = blank
			if err := goccy.Unmarshal(ms.Value(i), &message); err != nil {
				b.Fatal(err)
			}
			add(&c, &message)
		}
		rows = len(c.px)
		return map[string]any{"sym": c.sym, "px": c.px, "qty": c.qty, "side": c.side, "venue": c.venue, "id": c.id, "time": c.time}
	}
}

// uniformRival reads fields of one type into a struct, which lies in memory as an array does.
func uniformRival[T any](names []string) rival {
	var fields []reflect.StructField
	for _, name := range names {
		fields = append(fields, reflect.StructField{Name: strings.ToUpper(name), Type: reflect.TypeFor[T](), Tag: reflect.StructTag(`json:"` + name + `"`)})
	}
	record := reflect.New(reflect.StructOf(fields))
	target, cells := record.Interface(), unsafe.Slice((*T)(record.UnsafePointer()), len(names))
	return func(b testing.TB, ms *table.Messages) map[string]any {
		columns := make([][]T, len(names))
		for c := range columns {
			columns[c] = make([]T, 0, ms.Len())
		}
		for i := range ms.List {
			clear(cells)
			if err := goccy.Unmarshal(ms.Value(i), target); err != nil {
				b.Fatal(err)
			}
			for c, cell := range cells {
				columns[c] = append(columns[c], cell)
			}
		}
		byName := make(map[string]any, len(names))
		for c, name := range names {
			byName[name] = columns[c]
		}
		return byName
	}
}

func repeat[T any](n int, item func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

// workloads returns the shapes by name, with messages of size times the usual bytes.
// Each is made on demand, since make bench starts a process for every run.
func workloads(size int) map[string]func() workload {
	g := newGenerator()
	members := func(i int) []string {
		return []string{`"sym":"` + g.pick("AAPL", "MSFT", "IBM", "GOOGL") + `"`, fmt.Sprintf(`"px":%d.%02d`, 100+g.IntN(400), g.IntN(100)),
			fmt.Sprintf(`"qty":%d`, 1+g.IntN(1000)), `"side":"` + g.pick("buy", "sell") + `"`, `"venue":"XNAS"`, fmt.Sprintf(`"id":%d`, 1000000+i),
			`"time":"` + time.Unix(1700000000, int64(i)*1000003).UTC().Format("2006-01-02T15:04:05.000000000Z") + `"`}
	}
	flat := func(i int) string { return object(members(i)) }
	// A trade cannot grow, so a larger message has more of them, a line each.
	trades := func(text func(i int) string) []string {
		lines := repeat(5000, text)
		return repeat(len(lines)/size, func(i int) string { return strings.Join(lines[i*size:][:size], "\n") })
	}
	types := dict{"types", dict{"sym", "s", "px", "f", "qty", "j", "side", "s", "venue", "s", "id", "j", "time", "p"}}
	typed := func(more ...any) dict { return append(more, types...) }
	addOne := tradeRival((*tradeColumns).add)
	addAll := func(c *tradeColumns, trades *[]trade) {
		for i := range *trades {
			c.add(&(*trades)[i])
		}
	}
	underParent := func(count func() int) workload {
		return workload{options: typed("path", "data", "parent", dict{"sym", list{"arg", "sym"}}), payloads: trades(func(i int) string {
			records := repeat(count(), func(int) string { return object(members(i)[1:]) })
			return `{"arg":{"channel":"trades",` + members(i)[0] + `},"data":[` + strings.Join(records, ",") + `]}`
		}), rival: tradeRival(func(c *tradeColumns, e *tradesUnderParent) {
			for i := range e.Data {
				e.Data[i].Sym = e.Arg.Sym
			}
			addAll(c, &e.Data)
		})}
	}
	wide := repeat(100*size, func(i int) string { return fmt.Sprintf("field%d", i) })
	number := func(c int) string { return fmt.Sprintf(`"%s":%d.%02d`, wide[c], g.IntN(1000), g.IntN(100)) }
	return map[string]func() workload{
		"trade":   func() workload { return workload{options: types, payloads: trades(flat), rival: addOne} },
		"sniffed": func() workload { return workload{payloads: trades(flat), rival: addOne} },
		"shuffled": func() workload {
			return workload{options: types, rival: addOne, payloads: trades(func(i int) string {
				m := members(i)
				g.Shuffle(len(m), func(i, j int) { m[i], m[j] = m[j], m[i] })
				return object(m)
			})}
		},
		"nested": func() workload {
			return workload{options: typed("columns", dict{"px", list{"fill", "px"}, "qty", list{"fill", "qty"}, "side", list{"fill", "order", "side"},
				"venue", list{"fill", "order", "venue"}, "id", list{"fill", "order", "id"}}),
				payloads: trades(func(i int) string {
					m := members(i)
					return object([]string{m[0], `"fill":` + object([]string{m[1], m[2], `"order":` + object(m[3:6])}), m[6]})
				}), rival: tradeRival(func(c *tradeColumns, e *nestedTrade) {
					c.add(&trade{e.Sym, e.Fill.Px, e.Fill.Qty, e.Fill.Order.Side, e.Fill.Order.Venue, e.Fill.Order.ID, e.Time})
				})}
		},
		"wide": func() workload {
			return workload{payloads: repeat(500/size, func(int) string { return object(repeat(len(wide), number)) }), rival: uniformRival[float64](wide)}
		},
		"sparse": func() workload {
			return workload{rival: uniformRival[float64](wide), payloads: repeat(2000/size, func(int) string {
				return object(repeat(10*size, func(i int) string { return number(10*i + g.IntN(10)) }))
			})}
		},
		"text": func() workload {
			return workload{rival: uniformRival[string](wide[:4]), payloads: repeat(500/size, func(int) string {
				return object(repeat(4, func(c int) string {
					return `"` + wide[c] + `":"` + strings.Join(repeat(10*size, func(int) string {
						return "The market opened higher after the report" + g.pick(". ", ", ", "; ", " ", `\n`, " é ")
					}), "") + `"`
				}))
			})}
		},
		"1MB": func() workload {
			return workload{options: types, rival: tradeRival(addAll),
				payloads: repeat(2, func(int) string { return "[" + strings.Join(repeat(8500*size, flat), ",") + "]" })}
		},
		"path": func() workload {
			return workload{options: typed("path", "data"), payloads: trades(func(i int) string { return `{"stream":"trades","data":` + flat(i) + `}` }),
				rival: tradeRival(func(c *tradeColumns, w *wrappedTrade) { c.add(&w.Data) })}
		},
		"parent": func() workload { return underParent(func() int { return 1 }) },
		"fills":  func() workload { return underParent(func() int { return 1 + g.IntN(5) }) },
		"ignore": func() workload {
			return workload{options: typed("ignore", dict{"side", "none"}), payloads: trades(flat), rival: tradeRival(func(c *tradeColumns, t *trade) {
				if t.Side != "none" {
					c.add(t)
				}
			})}
		},
		"route": func() workload {
			return workload{options: dict{"route", "ev"}, routes: []decode.Route{{Value: "T"}, {Value: "status", Pass: true}}, routeOptions: dict{"template", types[1]},
				payloads: trades(func(i int) string { return `{"ev":"T",` + flat(i)[1:] }), rival: tradeRival(func(c *tradeColumns, e *tradeEvent) {
					if e.Event == "T" {
						c.add(&e.trade)
					}
				})}
		},
		"positional": func() workload {
			var t trade
			return workload{options: typed("columns", dict{"sym", 0, "px", 1, "qty", 2, "side", 3, "venue", 4, "id", 5, "time", 6}),
				payloads: trades(func(i int) string {
					m := members(i)
					return "[" + strings.Join(repeat(len(m), func(c int) string { return m[c][strings.Index(m[c], ":")+1:] }), ",") + "]"
				}), rival: tradeRivalFrom([7]any{&t.Sym, &t.Px, &t.Qty, &t.Side, &t.Venue, &t.ID, &t.Time}, func(c *tradeColumns, _ *[7]any) { c.add(&t) })}
		},
	}
}

func (w workload) decoder(t testing.TB, more ...any) *decode.Decoder {
	o := options(t, append(more, w.options...))
	for _, route := range w.routes {
		route.Options = options(t, w.routeOptions)
		o.Routes = append(o.Routes, route)
	}
	return decoderOf(t, o)
}

// requireRivalAgrees compares every cell. The rival has 0 for a missing float.
func (w workload) requireRivalAgrees(t testing.TB, rows *table.Table) {
	want := w.rival(t, messages(strings.Split(strings.Join(w.payloads, "\n"), "\n")...))
	require.Len(t, rows.Names, len(want))
	for name, cells := range want {
		v := rows.Column(name)
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(v.Bytes(i)) }
		var same bool
		switch cells := cells.(type) {
		case []string:
			same = slices.Equal(cells, repeat(v.Len(), func(i int) string { text, _ := table.Text(v.At(i)); return text }))
		case []int64:
			same = slices.Equal(cells, repeat(v.Len(), func(i int) int64 { return int64(word(i)) }))
		case []float64:
			same = slices.EqualFunc(cells, repeat(v.Len(), word), func(f float64, bits uint64) bool {
				return math.Float64bits(f) == bits || f == 0 && bits == table.NullFloatBits
			})
		}
		require.True(t, same, "column %s differs from the rival's", name)
	}
}

// BenchmarkDecode is also the case decode of make bench, which goes by its names.
// benchmarkCores times a full batch of wide messages, under the types that a sniff of them gives.
func benchmarkCores(b *testing.B, cores int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	w := workloads(1)["wide"]()
	w.payloads = slices.Repeat(w.payloads, 6)
	ms := messages(w.payloads...)
	d := decoderOf(b, decode.Options{Template: w.decoder(b).Decode(ms).Parts[0].Rows, MaxCells: 2 << 20})
	d.Decode(ms)
	w.requireRivalAgrees(b, d.Decode(ms).Parts[0].Rows)
	timeBatch(b, ms, func() { d.Decode(ms) })
}

// cpuTime returns the process's CPU time in nanoseconds. Other programs disturb it less than elapsed time.
func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func timeBatch(b *testing.B, ms *table.Messages, run func()) {
	run()
	runtime.GC()
	before := cpuTime(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N*ms.Len()), "cpu-ns/message")
	each := float64(b.Elapsed().Nanoseconds()) / float64(b.N)
	b.ReportMetric(each/float64(ms.Len()), "ns/message")
	b.ReportMetric(each/float64(len(ms.Bytes)), "ns/byte")
}

func BenchmarkDecode(b *testing.B) {
	b.Run("cores/one", func(b *testing.B) { benchmarkCores(b, 1) })
	b.Run("cores/two", func(b *testing.B) { benchmarkCores(b, 2) })
	for _, name := range slices.Sorted(maps.Keys(workloads(1))) {
		for side, size := range map[string]int{"ours": 1, "goccy": 1, "tenfold": 10} {
			b.Run(name+"/"+side, func(b *testing.B) {
				w := workloads(size)[name]()
				ms, d := messages(w.payloads...), w.decoder(b)
				w.requireRivalAgrees(b, d.Decode(ms).Parts[0].Rows)
				run := func() { d.Decode(ms) }
				if side == "goccy" {
					run = func() { w.rival(b, ms) }
				}
				timeBatch(b, ms, run)
			})
		}
	}
}

func TestNothingIsAllocatedPerMessage(t *testing.T) {
	for name, build := range workloads(1) {
		w := build()
		if w.routes != nil {
			w.routeOptions = dict{"types", w.routeOptions[1]}
		}
		ms, d := messages(w.payloads...), w.decoder(t, "meta", list{"topic", "offset"})
		rows := d.Decode(ms).Parts[0].Rows
		perColumn := 6
		if rows.Len() > ms.Len() {
			perColumn = 10 // each column grows a few times past one row for each message
		}
		limit := 30 + perColumn*len(rows.Columns)
		require.Less(t, testing.AllocsPerRun(2, func() { d.Decode(ms) }), float64(limit), name)
	}
}
