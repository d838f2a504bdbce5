package avro

import (
	"bytes"
	"errors"
	"math/big"
	"strconv"

	"github.com/qkafka/qkafka/internal/tape"
)

// unscaled converts a decimal's text to Avro's form: the value times 10^scale, in
// big-endian two's complement.
func (t *Type) unscaled(text []byte) ([]byte, error) {
	var scanned tape.Node
	if tape.ScanNumber(text, 0, &scanned) != len(text) || scanned.Flags&tape.NonFinite != 0 {
		return nil, errWrongKind
	}
	value, ok := new(big.Rat).SetString(string(text))
	shift, shiftOK := new(big.Rat).SetString("1e" + strconv.Itoa(t.decimalPlaces))
	if !ok || !shiftOK {
		return nil, errRange
	}
	if !value.Mul(value, shift).IsInt() {
		return nil, errDigits
	}
	n := value.Num()
	if t.precision > 0 && len(bytes.TrimPrefix(n.Append(nil, 10), []byte("-"))) > t.precision {
		return nil, errors.New("it has more digits than the precision")
	}
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	size := magnitude.BitLen()/8 + 1
	if t.Kind == Fixed {
		if size > t.size {
			return nil, errRange
		}
		size = t.size
	}
	return n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size)), nil
}
