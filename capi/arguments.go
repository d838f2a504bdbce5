package main

// #include "bridge.h"
import "C"

import (
	"math"
	"strings"
	"time"
	"unsafe"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// arguments converts the C arguments of one call to Go. It keeps the first error
// in err, so that an export can convert them all and check once.
type arguments struct{ err error }

func (a *arguments) fail(format string, args ...any) {
	if a.err == nil {
		a.err = table.TypeErrorf(format, args...)
	}
}

// notNull records an error if the named pointer is NULL. It returns present.
func (a *arguments) notNull(name string, present bool) bool {
	if !present {
		a.fail("%s is NULL", name)
	}
	return present
}

func (a *arguments) text(name string, text *C.char) string {
	a.notNull(name, text != nil)
	return C.GoString(text)
}

func (a *arguments) json(name string, text *C.char) table.Value {
	value, err := option.FromJSON([]byte(a.text(name, text)))
	if err != nil {
		// The scanner ends by quoting the text, which in a cfg could be a password.
		problem, _, _ := strings.Cut(err.Error(), `, got "`)
		a.fail("%s: %s", name, problem)
	}
	return value
}

// textOrJSON parses JSON, and also accepts a string that has no quotes.
func (a *arguments) textOrJSON(name string, text *C.char) table.Value {
	plain := a.text(name, text)
	if strings.ContainsAny(plain, `"[{`) {
		return a.json(name, text)
	}
	return table.String(plain)
}

// options reads a JSON object, or NULL for none.
func (a *arguments) options(name string, text *C.char) table.Value {
	if text == nil {
		return nil
	}
	return a.object(name, text)
}

func (a *arguments) object(name string, text *C.char) table.Value {
	value := a.json(name, text)
	if _, ok := value.(*table.Dict); !ok {
		a.fail("%s must be a JSON object", name)
	}
	return value
}

func (a *arguments) atLeast(name string, n, least C.int64_t) int64 {
	if n < least {
		a.fail("%s must be at least %d, got %d", name, least, n)
	}
	return int64(n)
}

func (a *arguments) millis(ms, least C.int64_t) time.Duration {
	const century = 100 * 365 * 24 * time.Hour // sums of longer times could overflow
	return time.Duration(min(a.atLeast("ms", ms, least), century.Milliseconds())) * time.Millisecond
}

func (a *arguments) rows(rows *C.qk_table) *table.Table {
	if !a.notNull("rows", rows != nil) {
		return nil
	}
	t, err := arrow.Import(unsafe.Pointer(&rows.schema), unsafe.Pointer(&rows.array))
	if err != nil {
		a.fail("rows: %v", err)
	}
	return t
}

// items returns a slice over a C array, without copying. An empty array is an error.
func items[T any](a *arguments, name string, first *T, count C.size_t) []T {
	if count == 0 || count > math.MaxInt32 {
		a.fail("the count of %s must be from 1 to %d, got %d", name, math.MaxInt32, count)
	} else if a.notNull(name, first != nil) {
		return unsafe.Slice(first, count)
	}
	return nil
}
