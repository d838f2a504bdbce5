package q_test

import (
	"fmt"
	"testing"

	"github.com/qkafka/qkafka/tests/qsession"
)

func TestANestedEmptyObjectSurvivesSerializing(t *testing.T) {
	t.Parallel()
	q := qsession.Start(t)
	for _, value := range []string{`{}`, `{"b":{}}`, `{"b":{},"c":1}`, `{"b":{"c":{},"d":"xy"},"e":1}`, `[{"b":{},"c":1},{"b":{},"c":2}]`, `[{},1]`} {
		for count := 1; count <= 2; count++ {
			sent := fmt.Sprintf("-8!.kafka.decode[%d#enlist%q;::]", count, `{"a":`+value+`}`)
			q.Match(fmt.Sprintf("%q", value), ".j.j(-9!"+sent+")[`a;0]")
			q.Match(fmt.Sprintf("%q", value), ".j.j .kafka.decode[enlist "+sent+";"+opt("decode", "`q")+"][`a;0]")
		}
	}
}
