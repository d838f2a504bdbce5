package decode

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/internal/tape"
)

var errEitherForm = errors.New("`schema` reads it both as a bare message and as one in the Schema Registry's framing, and no earlier message says which")

// localSchema is the state of the option schema, which reads both bare and framed messages. A bare
// Avro message can look framed, so the form of the last message is tried first.
type localSchema struct {
	schema        *registry.Schema
	message       []byte // the current message, with any frame; nil if it can only be bare
	known, framed bool   // whether a form has been seen, and which
}

// mayBeFramed is looksFramed, for ids that a registry is likely to have given.
func mayBeFramed(b []byte) bool {
	return looksFramed(b) && (b[0] == 1 || b[1] == 0 && binary.BigEndian.Uint32(b[1:]) > 0)
}

// chooseForm leaves the message's body in the tape's Source, and returns its parser.
func (s *schemas) chooseForm(t *tape.Tape) parser {
	l := s.local
	if !mayBeFramed(t.Source) {
		l.message, l.known = nil, true
		return s.bare
	}
	l.message = t.Source
	if !l.known {
		bare, framed := s.inForm(false, t).Parse(t) == nil, s.inForm(true, t).Parse(t) == nil
		if bare && framed {
			t.Reset(l.message)
			l.message = nil
			return failedParser{errEitherForm}
		}
		l.known, l.framed = bare || framed, framed
	}
	return s.inForm(l.framed, t)
}

// inForm resets the tape to the current message, taken as framed or as bare, and returns its parser.
func (s *schemas) inForm(framed bool, t *tape.Tape) parser {
	t.Reset(s.local.message)
	if !framed {
		return s.bare
	}
	p, body, err := s.parserOf(t.Source, t)
	if err != nil {
		return failedParser{err}
	}
	t.Source = body
	return p
}

// parse puts the current message on the tape.
func (d *Decoder) parse() error {
	s, t := d.schemas, &d.tape
	err := d.parser.Parse(t)
	if err == nil || s == nil || s.local == nil || s.local.message == nil {
		return err
	}
	l := s.local
	other := s.inForm(!l.framed, t).Parse(t)
	if other == nil {
		l.framed = !l.framed
		return nil
	}
	t.Reset(l.message)
	if l.framed {
		err, other = other, err
	}
	return fmt.Errorf("%w; or, if it is in the Schema Registry's framing: %w", err, other)
}
