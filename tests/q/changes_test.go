package q_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func keyed(key, value string) *kgo.Record {
	record := &kgo.Record{Key: []byte(key)}
	if value != "" {
		record.Value = []byte(value)
	}
	return record
}

// event is a Debezium change to the row with this id, whose other fields are after.
func event(op string, id int, after string) *kgo.Record {
	row := fmt.Sprintf(`{"id":%d,%s}`, id, after)
	if op == "d" {
		row = "null"
	}
	return keyed(fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(`{"before":null,"after":%s,"source":{"table":"t"},"op":%q,"ts_ms":1}`, row, op))
}

const unavailable = `"__debezium_unavailable_value"`

func TestTombstoneDeletesItsKeyInOffsetOrder(t *testing.T) {
	each(t, 1, map[string]string{"one batch": "1000", "a batch each": "1"}, func(d *desk, size string) {
		d.putRecords(keyed("a", `{"px":1}`), keyed("b", `{"px":2}`), keyed("a", ""), keyed("b", ""), keyed("b", `{"px":3}`), keyed("c", ""))
		d.Do("quote:([sym:`$()] px:`float$())", ".kafka.sub[h;T;(`quote;`keydecode`tombstones`max_per_wake!(`string;`delete;"+size+"))]")
		d.Eventually("6=exec sum messages from .kafka.subs h")
		d.Match("([sym:1#`b] px:1#3f)", "quote")
		d.Match("(1#`b;1#3f)", ".kafka.read[h;T]`sym`px")
	})
}

func TestDebeziumRebuildsItsTableWithNoOtherOption(t *testing.T) {
	each(t, 1, map[string]string{
		"the user's table": "orders:([id:`long$()] qty:`long$(); note:())", "no table": "",
	}, func(d *desk, setUp string) {
		d.putRecords(event("r", 1, `"qty":1,"note":"one"`), event("c", 2, `"qty":2,"note":"two"`))
		d.Do(setUp+";", ".kafka.sub[h;T;(`orders;"+opt("cdc", "`debezium")+")]")
		d.awaitRows("orders", 2)
		d.putRecords(event("u", 1, `"qty":5,"note":`+unavailable), event("d", 2, ""), keyed(`{"id":2}`, ""))
		d.Eventually(`([id:1#1] qty:1#5; note:enlist"one")~orders`)
		d.Match(`(1#1;1#5;enlist"one")`, ".kafka.read[h;T]`id`qty`note")
		d.Match("`long$()", ".kafka.select[h;T;enlist(<;`offset;2);();`id]")

		d.putRecords(&kgo.Record{Value: []byte(`{"before":null,"after":null,"source":{},"op":"t"}`)}, event("c", 3, `"qty":7,"note":"new"`))
		d.Eventually("(1#3)~exec id from orders")
		d.Match("0", "count errs")
		require.Empty(d.t, d.committed(), "a restart must read it all again")
	})
}

func TestFunctionTargetIsGivenTheDeletes(t *testing.T) {
	d := open(t, 1)
	d.putRecords(event("u", 1, `"note":"x"`), event("d", 2, ""), event("u", 3, `"note":`+unavailable))
	d.Do(".kafka.sub[h;T;({[rows;rejects;misc] `got set(rows`id;misc)};" + opt("cdc", "`debezium") + ")]")
	d.awaitCommit(3)
	d.Match("(1 3;([] id:1#2);0b;([] column:1#`note; row:1#1))", "enlist[got 0],got[1]`deletes`truncate`unchanged")
}

func TestChangesNeedAKeyedTarget(t *testing.T) {
	d := open(t, 1)
	d.Do("plain:([] id:`long$())", "o:"+opt("cdc", "`debezium"))
	d.Signals(".kafka.sub[h;T;(`plain;o)]", "kafka", "keyed")
	d.Signals(".kafka.sub[h;T;({[msgs]};o)]", "kafka", "keyed")
	d.Signals(".kafka.chunks[h;(T;o);{x}]", "kafka", "whole")
}

func TestRandomChangesLeaveTheTableEqualToAMap(t *testing.T) {
	each(t, 3, map[string]uint64{"batches of 1": 1, "batches of 7": 7, "batches of 500": 500}, func(d *desk, size uint64) {
		random, want := rand.New(rand.NewPCG(size, 0)), map[int][2]int{}
		var records []*kgo.Record
		for n := 1; n <= 1000; n++ {
			id := random.IntN(40)
			record := event("u", id, fmt.Sprintf(`"qty":%d,"note":"n%d"`, n, n))
			switch old, exists := want[id]; {
			case random.IntN(4) == 0:
				record = event("d", id, "")
				delete(want, id)
			case exists && random.IntN(2) == 0:
				record, want[id] = event("u", id, fmt.Sprintf(`"qty":%d,"note":%s`, n, unavailable)), [2]int{n, old[1]}
			default:
				want[id] = [2]int{n, n}
			}
			record.Partition, records = int32(id%3), append(records, record)
		}
		d.putRecords(records...)
		d.Do("orders:([id:`long$()] qty:`long$(); note:`$())", fmt.Sprintf(".kafka.sub[h;T;(`orders;`cdc`max_per_wake!(`debezium;%d))]", size))
		d.Eventually("1000=first .kafka.subs[h]`messages")
		var ids, quantities, notes string
		for _, id := range slices.Sorted(maps.Keys(want)) {
			ids, quantities, notes = fmt.Sprint(ids, " ", id), fmt.Sprint(quantities, " ", want[id][0]), fmt.Sprint(notes, "`n", want[id][1])
		}
		for _, got := range []string{"0!orders", ".kafka.read[h;T]"} {
			d.Match("("+ids+";"+quantities+";"+notes+")", "(`id xasc "+got+")`id`qty`note")
		}
	})
}

func TestDeleteMatchesEveryKeyColumnEvenOneNamedI(t *testing.T) {
	d := open(t, 1)
	d.putRecords(keyed(`{"i":5,"k":"ab"}`, `{"v":1}`), keyed(`{"i":5,"k":"c"}`, `{"v":2}`), keyed(`{"i":0,"k":"c"}`, `{"v":3}`), keyed(`{"i":5,"k":"c"}`, ""))
	d.Do("t:2!flip`k`i`v!(();`long$();`long$())", ".kafka.sub[h;T;(`t;`keydecode`tombstones`max_per_wake!(`json;`delete;1))]")
	d.Eventually("4=exec sum messages from .kafka.subs h")
	d.Match("1 3", "(0!t)`v")
}
