package q_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qkafka/qkafka/tests/qsession"
)

func TestDecodeNeedsNoBroker(t *testing.T) {
	t.Parallel()
	q := qsession.Start(t)
	q.Do(`good:("{\"n\":1}";"x"$"{\"n\":2.5}")`)
	q.Match("([] n:1 2.5)", ".kafka.decode[good;::]")
	q.Match("([] n:1#1)", ".kafka.decode[first good;()!()]")
	q.Match("([] n:`short$())", ".kafka.decode[();"+opt("types", "(1#`n)!1#\"h\"")+"]")
	q.Signals(`.kafka.decode[good,enlist"{";::]`, "kafka", "message 2")
	q.Match("2", `count .kafka.decode[good,enlist"{";`+opt("store_rejects", "1b")+"]")
	q.Match("1#2", "exec offset from reject_errors")
	q.Signals(".kafka.decode[1 2;::]", "type")
	q.Signals(".kafka.decode[good;"+opt("commit", "`auto")+"]", "kafka", "commit")
}

func TestNestedArraysAreAsQWouldWriteThem(t *testing.T) {
	t.Parallel()
	q := qsession.Start(t)
	for array, want := range map[string]string{
		`["ab","","c"]`:           `("ab";"";1#"c")`,
		`[{},{}]`:                 `(()!();()!())`,
		`{"x":{},"y":{}}`:         "`x`y!(()!();()!())",
		`["ab",null]`:             `("ab";::)`,
		`[["1.5","20"],["30"]]`:   `(("1.5";"20");enlist"30")`,
		`[["1.5","20"],[]]`:       `(("1.5";"20");())`,
		`[["1.5","20"],null]`:     `(("1.5";"20");::)`,
		`[["1.5",20],["ab",1]]`:   `(("1.5";20);("ab";1))`,
		`[[1.5,2],[null,3.5,4]]`:  `(1.5 2;0n 3.5 4)`,
		`[[1.5,2],[3,4]]`:         `(1.5 2;3 4)`,
		`[[[1],[2]],[[3],[4,5]]]`: `((1#1;1#2);(1#3;4 5))`,
	} {
		q.Match(want, fmt.Sprintf("first .kafka.decode[%q;::]`a", `{"a":`+array+"}"))
	}
}

func TestDecodeOfARawBatchEqualsARead(t *testing.T) {
	d := open(t, 1)
	d.putRecords(&kgo.Record{Key: []byte("k"), Value: []byte(`{"n":1}`), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}}}, &kgo.Record{})
	d.Do(".kafka.sub[h;T;{[msgs] `raw upsert msgs}]", "o:"+opt("meta", "`topic`partition`offset`msgtime`msgkey`headers"))
	d.awaitRows("raw", 2)
	d.Match(".kafka.read[h;(T;o)]", ".kafka.decode[raw;o]")
}
