package decode_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	goccy "github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

// workload is a shape of message, and the rival's way to read it: goccy into a
// matching struct, whose fields are then appended to columns.
type workload struct {
	options  dict
	payloads []string
	rival    func(b *testing.B, ms *table.Messages)
}

type trade struct {
	Sym   string    `json:"sym"`
	Px    float64   `json:"px"`
	Qty   int64     `json:"qty"`
	Side  string    `json:"side"`
	Venue string    `json:"venue"`
	ID    int64     `json:"id"`
	Time  time.Time `json:"time"`
}

type tradeColumns struct {
	sym, side, venue []string
	px               []float64
	qty, id, time    []int64
}

func (c *tradeColumns) add(t *trade) {
	c.sym, c.side, c.venue = append(c.sym, t.Sym), append(c.side, t.Side), append(c.venue, t.Venue)
	c.px, c.qty, c.id, c.time = append(c.px, t.Px), append(c.qty, t.Qty), append(c.id, t.ID), append(c.time, t.Time.UnixNano())
}

// tradeRival reads each message into an M, and adds the trades that it holds.
func tradeRival[M any](add func(*tradeColumns, *M)) func(*testing.B, *table.Messages) {
	rows := 0
	return func(b *testing.B, ms *table.Messages) {
		c := tradeColumns{make([]string, 0, rows), make([]string, 0, rows), make([]string, 0, rows),
			make([]float64, 0, rows), make([]int64, 0, rows), make([]int64, 0, rows), make([]int64, 0, rows)}
		var message, zero M
		for i := range ms.List {
			message = zero
			if err := goccy.Unmarshal(ms.Value(i), &message); err != nil {
				b.Fatal(err)
			}
			add(&c, &message)
		}
		rows = len(c.px)
	}
}

// uniformRival reads fields of one type into a struct, which lies in memory as an array does.
func uniformRival[T any](names []string) func(*testing.B, *table.Messages) {
	var fields []reflect.StructField
	for _, name := range names {
		fields = append(fields, reflect.StructField{Name: strings.ToUpper(name), Type: reflect.TypeFor[T](), Tag: reflect.StructTag(`json:"` + name + `"`)})
	}
	record := reflect.New(reflect.StructOf(fields))
	target, cells := record.Interface(), unsafe.Slice((*T)(record.UnsafePointer()), len(names))
	return func(b *testing.B, ms *table.Messages) {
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
	}
}

func repeat(n int, text func(i int) string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = text(i)
	}
	return texts
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

func workloads() map[string]workload {
	g := newGenerator()
	members := func(i int) []string {
		return []string{`"sym":"` + g.pick("AAPL", "MSFT", "IBM", "GOOGL") + `"`, fmt.Sprintf(`"px":%d.%02d`, 100+g.IntN(400), g.IntN(100)),
			fmt.Sprintf(`"qty":%d`, 1+g.IntN(1000)), `"side":"` + g.pick("buy", "sell") + `"`, `"venue":"XNAS"`, fmt.Sprintf(`"id":%d`, 1000000+i),
			`"time":"` + time.Unix(1700000000, int64(i)*1000003).UTC().Format("2006-01-02T15:04:05.000000000Z") + `"`}
	}
	flat := func(i int) string { return object(members(i)) }
	array := func(rows int) func(int) string {
		return func(int) string { return "[" + strings.Join(repeat(rows, flat), ",") + "]" }
	}
	types := dict{"types", dict{"sym", "s", "px", "f", "qty", "j", "side", "s", "venue", "s", "id", "j", "time", "p"}}
	wide := repeat(100, func(i int) string { return fmt.Sprintf("field%d", i) })
	number := func(c int) string { return fmt.Sprintf(`"%s":%d.%02d`, wide[c], g.IntN(1000), g.IntN(100)) }
	addAll := func(c *tradeColumns, trades *[]trade) {
		for i := range *trades {
			c.add(&(*trades)[i])
		}
	}
	type envelope struct {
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
	type wrapped struct {
		Data trade `json:"data"`
	}
	return map[string]workload{
		"trade":   {types, repeat(5000, flat), tradeRival((*tradeColumns).add)},
		"sniffed": {nil, repeat(5000, flat), tradeRival((*tradeColumns).add)},
		"shuffled": {types, repeat(5000, func(i int) string {
			m := members(i)
			g.Shuffle(len(m), func(i, j int) { m[i], m[j] = m[j], m[i] })
			return object(m)
		}), tradeRival((*tradeColumns).add)},
		"nested": {append(dict{"columns", dict{"px", list{"fill", "px"}, "qty", list{"fill", "qty"}, "side", list{"fill", "order", "side"},
			"venue", list{"fill", "order", "venue"}, "id", list{"fill", "order", "id"}}}, types...),
			repeat(5000, func(i int) string {
				m := members(i)
				return object([]string{m[0], `"fill":` + object([]string{m[1], m[2], `"order":` + object(m[3:6])}), m[6]})
			}), tradeRival(func(c *tradeColumns, e *envelope) {
				c.add(&trade{e.Sym, e.Fill.Px, e.Fill.Qty, e.Fill.Order.Side, e.Fill.Order.Venue, e.Fill.Order.ID, e.Time})
			})},
		"path": {append(dict{"path", "data"}, types...), repeat(5000, func(i int) string { return `{"stream":"trades","data":` + flat(i) + `}` }),
			tradeRival(func(c *tradeColumns, w *wrapped) { c.add(&w.Data) })},
		"wide": {nil, repeat(500, func(int) string { return object(repeat(100, number)) }), uniformRival[float64](wide)},
		"sparse": {nil, repeat(2000, func(int) string {
			return object(repeat(10, func(i int) string { return number(10*i + g.IntN(10)) }))
		}), uniformRival[float64](wide)},
		"text": {nil, repeat(500, func(int) string {
			return object(repeat(4, func(c int) string {
				return `"` + wide[c] + `":"` + strings.Join(repeat(10, func(int) string {
					return "The market opened higher after the report" + g.pick(". ", ", ", "; ", " ", `\n`, " é ")
				}), "") + `"`
			}))
		}), uniformRival[string](wide[:4])},
		"100KB": {types, repeat(20, array(850)), tradeRival(addAll)},
		"1MB":   {types, repeat(2, array(8500)), tradeRival(addAll)},
	}
}

func BenchmarkDecode(b *testing.B) {
	for name, w := range workloads() {
		ms, d := messages(w.payloads...), decoder(b, w.options)
		require.Empty(b, d.Decode(ms).Rejects)
		for side, run := range map[string]func(*testing.B, *table.Messages){
			"ours":  func(*testing.B, *table.Messages) { d.Decode(ms) },
			"goccy": w.rival,
		} {
			b.Run(name+"/"+side, func(b *testing.B) {
				b.SetBytes(int64(len(ms.Bytes)))
				for b.Loop() {
					run(b, ms)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*ms.Len()), "ns/message")
			})
		}
	}
}

func TestNothingIsAllocatedPerMessage(t *testing.T) {
	for name, w := range workloads() {
		ms, d := messages(w.payloads...), decoder(t, append(dict{"meta", list{"topic", "offset"}}, w.options...))
		columns := len(d.Decode(ms).Parts[0].Rows.Columns)
		require.Less(t, testing.AllocsPerRun(2, func() { d.Decode(ms) }), float64(30+6*columns), name)
	}
}
