package csv

import (
	"bytes"

	"github.com/qkafka/qkafka/internal/tape"
)

// Guard goes before text that a spreadsheet could take for a formula.
const Guard = '\''

// guarded holds the first bytes that need a Guard. Guard itself is one, so that a reader
// can always remove a leading Guard.
var guarded = [256]bool{'=': true, '+': true, '-': true, '@': true, '\t': true, '\r': true, Guard: true}

// NeedsGuard reports whether text must be written after a Guard. A signed number need not
// be.
func NeedsGuard(text []byte) bool {
	return len(text) > 0 && guarded[text[0]] && !isSignedNumber(text)
}

// Unguarded removes the Guard, if any, that was written before a field.
func Unguarded(field []byte) []byte {
	if len(field) > 1 && field[0] == Guard && guarded[field[1]] {
		return field[1:]
	}
	return field
}

func isSignedNumber(text []byte) bool {
	if text[0] != '-' && text[0] != '+' || len(text) < 2 || text[1] == '-' {
		return false
	}
	var n tape.Node
	return tape.ScanNumber(text, 1, &n) == len(text) && n.Flags&tape.NonFinite == 0 && bytes.ContainsAny(text, "0123456789")
}
