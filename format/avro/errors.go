package avro

import "errors"

// Reasons that an Avro type cannot hold a value.
var (
	errWrongKind = errors.New("it is of another kind")
	errRange     = errors.New("it is out of range")
	errDigits    = errors.New("digits would be lost")
	errNull      = errors.New("the schema allows no null there")
)
