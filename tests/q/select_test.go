package q_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

// functional runs a select on `whole`, in text, through .kafka.select.
func functional(query string) string {
	return fmt.Sprintf("{.kafka.select[h;T;$[count x 2;first x 2;()];x 3;x 4]}parse%q", query)
}

func randomQuery(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	whole := func() string {
		return pick("0", "1", "2", "5", "9", "40", "-1", "0N", "0W", "-0W", "1i", "0Ni", "0Wi", "2h", "1.5", "0n", "1b", "bound", "(bound+1)", "n")
	}
	moment := func() string {
		return pick("2024.01.01D07:00:00", "2024.01.02D03:00:00.000000001", "2024.01.02", "2024.01.03D00:00:00", "0Np", "0Wp", "-0Wp", "0Nd", "0Wd", "-0Wd", "1960.01.01D00:00:00", "since", "12:00")
	}
	var constraints []string
	for range 1 + r.IntN(3) {
		column, value := pick("offset", "offset", "partition", "n", "i"), whole
		if r.IntN(3) == 0 {
			column, value = "msgtime", moment
		}
		comparison := pick("=", "<", "<=", ">", ">=", "<>")
		constraints = append(constraints, pick(
			column+comparison+value(), column+comparison+value(), value()+comparison+column,
			column+" within("+value()+";"+value()+")", column+" in("+value()+";"+value()+")",
			column+comparison+pick("max ", "min ", "first ", "prev ")+column, "n>avg n", "offset=(max;offset)fby partition",
		))
	}
	return "select " + pick("", "", "n", "i,n", "total:sum n by partition", "rows:count i", "one:1", "msgtime") + " from whole where " + strings.Join(constraints, ",")
}

func TestSelectEqualsTheSameSelectOverTheWholeTopic(t *testing.T) {
	d := open(t, 3)
	r := rand.New(rand.NewPCG(1, 2))
	d.putTimed(3, r.Perm(60)...)
	d.Do("whole:.kafka.read[h;T]", "bound:4;since:2024.01.02D10:00:00")
	hasCoordinates := d.hasCoordinates()
	valid := 0
	for range 150 {
		query := randomQuery(r)
		if _, err := d.Eval("count want:" + query); err != nil {
			continue
		}
		valid++
		forms := []string{functional(query)}
		if hasCoordinates {
			forms = append(forms, d.onTopic(strings.Replace(query, "whole", "TOPIC", 1)))
		}
		for _, form := range forms {
			same, err := d.Eval("want~" + form)
			assert.NoError(t, err, form)
			assert.Equal(t, "1b", same, form)
		}
	}
	assert.Greater(t, valid, 100, "q refused too many of the queries")
}

func TestSelectSeesLocalsThatShadowGlobals(t *testing.T) {
	d := open(t, 1)
	d.needsCoordinates()
	d.put(numbered(0, 6)...)
	d.Do("bound:4")
	d.Match("2 3 4 5", d.onTopic("{[bound] exec n from TOPIC where offset>=bound}2"))
	d.Match("2 3 4 5", d.onTopic("{[h;query;topic2] exec n from TOPIC where offset>=query}[0;2;0]"))
}

func TestSelectSeesGlobalsNamedLikeLocalsOfTheLibrary(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 6)...)
	for _, name := range []string{"t", "c", "v", "query", "spec", "names", "tree", "name", "op"} {
		d.Do(name + ":4")
		d.Match("([] n:4 5)", functional("select n from whole where offset>="+name))
	}
}

func TestSelectFetchesAndBuildsOnlyWhatItNeeds(t *testing.T) {
	d := open(t, 2)
	d.putRecords(&kgo.Record{Value: []byte(poison), Timestamp: newYear}, &kgo.Record{Partition: 1, Value: []byte(poison), Timestamp: newYear})
	d.putTimed(1, 1, 2)
	d.Do("bound:1")
	d.Signals(functional("select from whole"), "offset 0")
	for _, constraints := range []string{
		"partition=0,offset>0", "offset within 1 2", "offset in 1 2", "0<offset", "offset>=bound", "n>=0,offset>bound-1",
		"msgtime>2024.01.01D00:30:00", "partition<1,msgtime within 2024.01.01D01:00:00 2025.01.01D00:00:00",
	} {
		d.Match("([] n:0 1)", functional("select n from whole where "+constraints))
		if d.hasCoordinates() {
			d.Match("([] n:0 1)", d.onTopic("select n from TOPIC where "+constraints))
		}
	}
}

func TestSelectKnowsColumnsThatItsRangeLacks(t *testing.T) {
	d := open(t, 1)
	d.put(`{"n":0}`, `{"n":1,"px":1.5}`)
	d.Do("whole:.kafka.read[h;T]")
	for _, query := range []string{"select px from whole where offset=0", "select from whole where offset=9", "select px from whole where offset=9"} {
		d.Match(query, functional(query))
	}
}
