package q_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

// matchSelect checks a select on `whole` through .kafka.select, and through a coordinate where there is one.
func (d *desk) matchSelect(want, query string) {
	d.t.Helper()
	forms := []string{functional(query)}
	if d.hasCoordinates() {
		forms = append(forms, d.onTopic(strings.Replace(query, "whole", "TOPIC", 1)))
	}
	d.Do("want:" + want)
	for _, form := range forms {
		same, err := d.Eval("want~" + form)
		assert.NoError(d.t, err, form)
		assert.Equal(d.t, "1b", same, form)
	}
}

func (d *desk) putKeyed(key, value string) {
	record := &kgo.Record{Value: []byte(value)}
	if key != "" {
		record.Key = []byte(key)
	}
	d.putRecords(record)
}

func TestSelectComparesTextWithSymbols(t *testing.T) {
	d := open(t, 1)
	d.putKeyed("k1", `{"n":0,"sym":"AAPL"}`)
	d.putKeyed("k2", `{"n":1,"sym":"F"}`)
	d.putKeyed("", `{"n":2,"sym":"AAPL "}`)
	d.putKeyed("k1", `{"n":3}`)
	d.Do("watch:([] name:`F`IBM)", "one:`F")
	for constraint, want := range map[string]string{
		"sym=`AAPL": "enlist 0", "`F=sym": "enlist 1", "sym=one": "enlist 1", "sym in`F`AAPL": "0 1", "sym<>`F": "0 2 3",
		"sym=`": "enlist 3", "not sym in`F`AAPL": "2 3", "(sym=`F)or n=3": "1 3", "lower[sym]=`f": "enlist 1",
		"sym=`IBM": "0#0", "sym in watch`name": "enlist 1", `sym like\"AA*\"`: "0 2", `sym in(\"AAPL\";\"IBM\")`: "enlist 0",
		"msgkey=`k1": "0 3", "msgkey in`k2`k9": "enlist 1", "msgkey=`": "enlist 2", `msgkey like\"k*\"`: "0 1 3",
	} {
		d.matchSelect("([] n:"+want+")", "select n from whole where "+strings.ReplaceAll(constraint, `\"`, `"`))
	}
	d.matchSelect("([msgkey:``k1`k2] n:2 3 1)", "select sum n by msgkey from whole")
	d.matchSelect("([sym:`AAPL`F] n:0 1)", "select sum n by sym from whole where n<2")
	d.matchSelect(`([] sym:enlist"AAPL")`, `select sym from whole where sym like"AAPL"`)
	d.matchSelect(`([sym:enlist"AAPL"] n:enlist 0)`, `select sum n by sym from whole where sym~\:"AAPL"`)
	d.Match(`enlist"AAPL"`, "(key .kafka.select[h;(T;"+opt("types", opt("sym", `"C"`))+");enlist(=;`n;0);"+opt("sym", "`sym")+";()])`sym")

	d.needsCoordinates()
	d.Match("enlist 1", d.onTopic("{[s] exec n from TOPIC where sym=s}`F"))
	d.Match("enlist 1", d.onTopic("{[] exec n from TOPIC where sym in(`F;`IBM)}[]"))
	d.Signals(d.onTopic("{[s] exec n from TOPIC where sym in s}`F`IBM"), "sym in `symbol$x")
	d.Match("enlist 1", d.onTopic("{[s] exec n from TOPIC where sym in `symbol$s}`F`IBM"))
	d.Match("enlist 0", d.onTopic("{[s] exec n from TOPIC where sym in `$s}(\"AAPL\";\"IBM\")"))
}

func TestSelectSaysWhatIsWrongWithAQuery(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":0,"sym":"A","odd":"a\u0000b"}`)
	const where, by, cols = "where is a list of parse trees", "by is a dictionary", "cols is a dictionary"
	for arguments, want := range map[string]string{
		"(=;`n;0);0b;()": where, `"n=0";0b;()`: where, `enlist"n=0";0b;()`: where, "`n;0b;()": where, "enlist enlist(=;`n;0);0b;()": where,
		opt("n", "0") + ";0b;()": where,
		"();`sym;()":             by, "();`sym`n;()": by, `();"sym";()`: by, "();0;()": by,
		"();0b;`n": cols, "();0b;`n`sym": cols, `();();"n"`: cols, "();0b;(sum;`n)": cols,
		"enlist(=;`sym;`AAPL);0b;()":     "(=;`sym;enlist`AAPL)",
		"enlist(<>;`odd;enlist`a);0b;()": "column odd is compared with symbols",
	} {
		d.Signals(".kafka.select[h;T;"+arguments+"]", want)
	}
}

// Text with a zero byte cannot be a symbol, so these work only if that row never reaches q.
func TestSelectPushesValuesDown(t *testing.T) {
	d := open(t, 1)
	d.putKeyed("k\x00", `{"n":0,"sym":"a\u0000"}`)
	d.putKeyed("k", `{"n":1,"sym":"A"}`)
	d.Do("wanted:`A`B")
	for _, constraints := range []string{"sym=`A", "`A=sym", "sym in`A`B", "sym in wanted", "msgkey=`k", "msgkey in`k`j", "n=1,sym<>`B", "n in 1 2,sym<>`B"} {
		d.matchSelect("([] n:enlist 1)", "select n from whole where "+constraints)
	}
}

// A row that no constraint keeps, far from the topic's end, still decides the columns and their types.
func TestSelectKeepsTheTypesOfRowsThatItFiltersOut(t *testing.T) {
	d := open(t, 1)
	d.putKeyed("b", `{"sym":"B","px":1.5,"extra":true}`)
	for range 3 {
		d.putKeyed("a", `{"sym":"A","px":2}`)
	}
	d.Do(".kafka.SAMPLE:2", "whole:.kafka.read[h;(T;"+opt("types", "`sym`msgkey!\"ss\"")+")]")
	for _, query := range []string{"select px,extra from whole where sym=`A", "select px,extra from whole where msgkey=`a", "select px from whole where sym=`Z"} {
		d.matchSelect(query, query)
	}
}

func TestFunctionOfTwoArgumentsIsCalledAsUpd(t *testing.T) {
	d := open(t, 1)
	d.put(poison)
	d.put(numbered(0, 3)...)
	d.Do("got:([] topic:`$(); n:`long$())", "upd:{[t;x] `got upsert ([] topic:count[x]#t; n:x`n)}", ".kafka.sub[h;T;(upd;"+opt("ignore_errors", "1b")+")]")
	d.awaitRows("got", 3)
	d.Match("([] topic:3#T; n:0 1 2)", "got")
	d.awaitCommit(4)
}

// queryRounds is how many topics each property is tried on. QKAFKA_QUERY_ROUNDS asks for more.
func queryRounds() map[string]uint64 {
	rounds, _ := strconv.ParseUint(os.Getenv("QKAFKA_QUERY_ROUNDS"), 10, 64)
	seeds := map[string]uint64{}
	for seed := range max(rounds, 2) {
		seeds[fmt.Sprint("seed ", seed)] = seed
	}
	return seeds
}

type chooser struct{ *rand.Rand }

func (c chooser) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

// putAwkward fills three partitions with nulls, absent and rare columns, near floats, mixed types and tombstones.
// A key keeps to one partition, and times rise within each.
func (d *desk) putAwkward(c chooser) {
	var records []*kgo.Record
	for n := range 90 {
		value := fmt.Sprintf(`{"n":%d%s%s%s%s%s}`, n,
			c.pick(`,"sym":"A"`, `,"sym":"A"`, `,"sym":"BB"`, `,"sym":"B\u0042"`, `,"sym":"A "`, `,"sym":""`, `,"sym":null`, `,"sym":"7"`, `,"sym":"2024-01-02"`, ""),
			c.pick(`,"size":0`, `,"size":1`, `,"size":2`, `,"size":null`, ""),
			c.pick(`,"px":1`, `,"px":1`, `,"px":2`, `,"px":2`, `,"px":1.00000000000001`, ""),
			c.pick(`,"ok":true`, `,"ok":false`, ""),
			c.pick(`,"code":7`, `,"code":"7"`, `,"code":"X"`, ""))
		if c.IntN(30) == 0 {
			value = value[:len(value)-1] + `,"rare":1.5}`
		}
		key := c.IntN(7)
		record := &kgo.Record{Partition: int32(key % 3), Key: fmt.Append(nil, "k", key), Value: []byte(value), Timestamp: newYear.Add(time.Duration(n/2) * time.Hour)}
		if c.IntN(8) == 0 {
			record.Value = nil
		}
		records = append(records, record)
	}
	d.putRecords(records...)
}

func (c chooser) constraint() string {
	symbol := func() string { return c.pick("`A", "`BB", "`Z", "`", "`7", "`$\"2024-01-02\"") }
	key := func() string { return c.pick("`k0", "`k1", "`k5", "`k9", "`") }
	whole := func() string { return c.pick("0", "1", "2", "9", "0N") }
	moment := c.pick("2024.01.01D07:00:00", "2024.01.01D07:00:00.000000001", "2024.01.02", "2023.01.01", "0Np", "0Wp")
	return c.pick(
		"sym="+symbol(), "sym="+symbol(), "sym in("+symbol()+";"+symbol()+")", "sym in`A`BB", "msgkey in`k1`k2", "sym<>"+symbol(), `sym like"A*"`,
		"msgkey="+key(), "msgkey in("+key()+";"+key()+")", `msgkey like"k[12]"`, "code="+c.pick("`7", "`X"),
		"size="+whole(), "size in("+whole()+";"+whole()+")", "size=1f", "size=2i", "px="+whole(), "px=1f", "ok="+c.pick("0", "1", "0b"),
		"n>avg n", "i<40", "n=(max;n)fby partition") + c.pick("", "", "", ",n>=0", ",msgtime"+c.pick("<", "<=", "=")+moment)
}

func TestPushedDownSelectEqualsTheSelectOverTheWholeTopic(t *testing.T) {
	each(t, 3, queryRounds(), func(d *desk, seed uint64) {
		c := chooser{rand.New(rand.NewPCG(seed, 3))}
		d.putAwkward(c)
		d.Do(".kafka.SAMPLE:"+c.pick("2", "100"), "whole:.kafka.read[h;(T;"+opt("types", "`sym`msgkey`code!\"sss\"")+")]")
		for range 40 {
			constraints := c.constraint()
			for range c.IntN(3) {
				constraints += "," + c.constraint()
			}
			columns := c.pick("n", "n,px,size,ok", "i,n", "rows:count n", "total:sum n by sym", "last n by msgkey")
			// A bound on time is documented to sniff only the messages within it.
			if strings.Contains(constraints, "msgtime") {
				columns = "n"
			}
			query := "select " + columns + " from whole where " + constraints
			d.matchSelect(query, query)
		}
	})
}

func TestKeyFilterLastAndOrderEqualPlainQ(t *testing.T) {
	each(t, 3, queryRounds(), func(d *desk, seed uint64) {
		c := chooser{rand.New(rand.NewPCG(seed, 4))}
		d.putAwkward(c)
		d.Do("readWith:{[names;items] .kafka.read[h;(T;(`types,names)!-1_items)]}",
			"types:`msgkey`n`sym`size`px`ok`code`rare!\"sjsjfbsf\"", "whole:readWith[`$();(types;::)]", "same:{[a;b] a~cols[a]xcols b}")
		check := func(plain, names, items string) {
			d.t.Helper()
			d.Match("1b", fmt.Sprintf("same[%s;readWith[%s;(types;%s;::)]]", plain, names, items))
		}
		const latest = "(select from whole where offset=(max;offset)fby msgkey,not null n)"
		check(latest, "`last", "1b")
		check("`msgtime`partition`offset xasc whole", "`order", "`msgtime")
		for range 5 {
			keys := c.pick("`k0", "`k9", "`k1`k2", "`k3`k9`k6")
			column, values := "sym", c.pick("`A", "`BB`A", "`Z", "`7")
			if c.IntN(2) == 0 {
				column, values = "size", c.pick("0", "1 2", "9")
			}
			filter, where := opt(column, values), column+" in "+values
			check("select from whole where msgkey in "+keys, "`key", keys)
			check("select from whole where "+where, "`filter", filter)
			check("select from whole where msgkey in "+keys+","+where, "`key`filter", keys+";"+filter)
			check("select from "+latest+" where msgkey in "+keys, "`key`last", keys+";1b")
			check("`msgtime`partition`offset xasc select from whole where "+where, "`order`filter", "`msgtime;"+filter)
			for _, option := range [][2]string{{"`last", "1b"}, {"`order", "`msgtime"}, {"`limit", "20"}, {"`tail", "5"}, {"`key", keys}} {
				d.Do("spec:(T;(`types," + option[0] + ")!-1_(types;" + option[1] + ";::))")
				d.Match("exec n from .kafka.read[h;spec] where "+where, fmt.Sprintf(".kafka.select[h;spec;enlist parse%q;();`n]", where))
			}
		}
	})
}
