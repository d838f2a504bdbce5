package cell

import (
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/table"
)

// explain says why node at cannot go in v. It advises another type only after trying it.
func (c *Converter) explain(why refusal, v *table.Vector, t *tape.Tape, at int) string {
	typ := v.Type
	if typ == table.List {
		typ = v.Elem.Type
	}
	var letters string
	switch {
	case why < outOfRange || why > notFirstDay:
		return reasons[why]
	case why == notWhole, typ == table.Real:
		letters = "f"
	case typ >= table.Byte && typ <= table.Int:
		letters = "ij"
	case typ >= table.Timespan:
		letters = "ntv"
	case why == notFirstDay:
		letters = "d"
	case typ >= table.Timestamp:
		letters = "pdz"
	}
	for _, letter := range []byte(letters) {
		if v.Type == table.List {
			letter -= 'a' - 'A'
		}
		if _, refused := c.append(table.New(string(letter)).Columns[0], t, at); refused == accepted {
			return reasons[why] + "; `types` can choose " + string(letter)
		}
	}
	return reasons[why] + "; `types` can choose C"
}
