package decode

import (
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/internal/tape"
)

// router picks the builder for each record. A nil builder drops the record.
type router struct {
	path     path
	byValue  map[string]*builder
	catchAll bool
	inRecord bool // the slow path last found the route's value in the record itself
}

// addRoutes gives the decoder a builder for each of its routes.
func (d *Decoder) addRoutes() error {
	o := &d.options
	if len(o.route) == 0 {
		return errors.New("option route: a dictionary target needs the key, path or header that picks its entry")
	}
	d.router = &router{path: o.route, byValue: map[string]*builder{}}
	if len(o.path) == 0 && o.route.positional() {
		d.records.indexPaths = append(d.records.indexPaths, o.route)
	}
	for _, route := range o.Routes {
		if _, twice := d.router.byValue[route.Value]; twice {
			return fmt.Errorf("route %q is given twice", route.Value)
		}
		var b *builder
		if !route.Pass {
			var err error
			b, err = newBuilder(route.Options.withDefaults(o), &d.batch)
			if err != nil {
				return fmt.Errorf("route %q: %w", route.Value, err)
			}
			if len(b.records.path) == 0 {
				d.records.indexPaths = append(d.records.indexPaths, b.records.indexPaths...)
			}
		}
		d.router.byValue[route.Value], d.builders = b, append(d.builders, b)
	}
	_, d.router.catchAll = d.router.byValue[""]
	return nil
}

// pick returns the builder for a route value. value is nil if the message has none.
func (r *router) pick(value []byte) (*builder, error) {
	if b, ok := r.byValue[string(value)]; ok || r.catchAll {
		if !ok {
			b = r.byValue[""]
		}
		return b, nil
	}
	const advice = "an entry under the null symbol takes all others"
	if value == nil {
		return nil, fmt.Errorf("nothing at `route` %s (%s)", r.path, advice)
	}
	return nil, fmt.Errorf("`route` %s: no entry for %.60q (%s)", r.path, value, advice)
}

// routeHeader returns the message's last header of the route's name, or nil.
func (d *Decoder) routeHeader() (found []byte) {
	if p := d.router.path; len(p) == 1 && p[0].kind == byKey {
		for name, value := range d.messages.Headers(d.index).All() {
			if string(name) == p[0].key {
				found = value
			}
		}
	}
	return found
}

// routeValue finds the route's value in the record, or else in the top-level value, or else in the
// headers.
func (d *Decoder) routeValue(record int) ([]byte, error) {
	at, err := d.router.find(&d.tape, record)
	d.router.inRecord = at >= 0
	switch {
	case err != nil:
		return nil, err
	case at >= 0:
		return textOf(&d.tape, at), nil
	case d.outerRouteOf == d.roots:
		return d.outerRoute, nil
	}
	at, err = d.router.find(&d.tape, d.root)
	switch {
	case err != nil:
		return nil, err
	case at >= 0:
		d.outerRoute = textOf(&d.tape, at)
	default:
		d.outerRoute = d.routeHeader()
	}
	d.outerRouteOf = d.roots
	return d.outerRoute, nil
}

// find returns the tape index of the route's value within the value at, or -1.
func (r *router) find(t *tape.Tape, at int) (int, error) {
	if t.Nodes[at].Kind != r.path[0].container() {
		return -1, nil
	}
	found, err := r.path.find(t, at)
	if err != nil {
		return -1, fmt.Errorf("`route` %s: %w", r.path, err)
	}
	return found, nil
}

func (d *Decoder) routeRecord(record int) error {
	value, err := d.routeValue(record)
	if err != nil {
		return err
	}
	b, err := d.router.pick(value)
	switch {
	case err != nil:
		return err
	case b == nil:
		d.counts.passed++
		return nil
	case b.takesPayload():
		return d.routePayload(b)
	case len(b.records.path) == 0:
		return d.markPending(b).appendRecord(record)
	default:
		return b.records.each(&d.tape, record, d.markPending(b).appendRecord)
	}
}

func (b *builder) takesPayload() bool { return formats[b.options.Format].payloadLetter != 0 }

// routePayload appends the whole message as one row, however many of its records are routed to b.
func (d *Decoder) routePayload(b *builder) error {
	if b.pending {
		return nil
	}
	return d.markPending(b).appendRecord(addPayload(&d.tape))
}

// routeUnparsed accepts a message that could not be parsed, if a header routes it to be dropped or
// stored whole. Otherwise it returns the parse error.
func (d *Decoder) routeUnparsed(parseErr error) error {
	header := d.routeHeader()
	switch b, err := d.router.pick(header); {
	case header == nil || err != nil:
		return parseErr
	case b == nil:
		d.counts.passed++
		return nil
	case b.takesPayload():
		return d.routePayload(b)
	default:
		return parseErr
	}
}
