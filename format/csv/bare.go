package csv

import "github.com/qkafka/qkafka/internal/tape"

// ReadBare sets n to the null, boolean or number that an unquoted field holds, if any.
// Other spellings stay text, since 007 may be an identifier and nan a name.
func ReadBare(n *tape.Node, text []byte) {
	switch string(text) {
	case "":
		n.Kind = tape.Null
	case "false":
		n.Kind = tape.Bool
	case "true":
		n.Kind, n.Bits = tape.Bool, 1
	default:
		number := *n
		if tape.ScanNumber(text, 0, &number) == len(text) && number.Flags&(tape.Loose|tape.NonFinite) == 0 {
			*n = number
		}
	}
}
