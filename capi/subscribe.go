package main

// #include "bridge.h"
import "C"

import (
	"context"
	"fmt"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// targets holds the C function for each handle.Target of a subscription, in order.
type targets []callback[C.qk_target]

//export qkafkaSub
func qkafkaSub(h C.qk_handle, topic C.qkafka_text, only C.qk_route, options C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		args.notNull("target", only.target != nil)
		return c.subscribe(&args, topic, []C.qk_route{only}, false, options)
	})
}

//export qkafkaSubRouted
func qkafkaSubRouted(h C.qk_handle, topic C.qkafka_text, routes C.qkafka_routes, count C.size_t, options C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		return c.subscribe(&args, topic, items(&args, "routes", (*C.qk_route)(routes), count), true, options)
	})
}

func (c *conn) subscribe(args *arguments, topic *C.char, routes []C.qk_route, routed bool, options *C.char) error {
	request := handle.SubscribeRequest{Topic: args.text("topic", topic), Routed: routed}
	given := args.options("options", options)
	functions := make(targets, len(routes))
	for i, route := range routes {
		functions[i] = callback[C.qk_target]{route.target, route.user}
		request.Targets = append(request.Targets, handle.Target{
			Kind: kindOf(route), Route: C.GoString(route.value),
			Options: args.options(fmt.Sprintf("route %d: options", i), route.options),
		})
	}
	if args.err != nil {
		return args.err
	}
	var err error
	request.Options, err = c.withMilestones(given)
	if err != nil {
		return err
	}
	request.Host = functions
	err = c.alias.Subscribe(request)
	if err == nil {
		registerExitHandler()
	}
	return err
}

func kindOf(route C.qk_route) handle.TargetKind {
	switch {
	case route.target == nil:
		return handle.PassTarget
	case route.raw != 0:
		return handle.RawTarget
	default:
		return handle.RowsTarget
	}
}

// withMilestones checks "caughtup" and "reached", which are true or false in JSON,
// and turns on each that is true and has its callback set.
func (c *conn) withMilestones(options table.Value) (table.Value, error) {
	names, values, _ := option.Entries(options)
	set := option.From(nil)
	for i, name := range names {
		cb, isMilestone := c.currentCallbacks().milestone(name)
		switch {
		case !isMilestone:
			set.Put(name, values[i])
		case values[i] == table.BoolAtom(false):
		case values[i] != table.BoolAtom(true):
			return nil, fmt.Errorf("option %s: want true or false, got %s", name, table.Describe(values[i]))
		case cb.function == nil:
			return nil, fmt.Errorf("option %s: call qk_set_%[1]scb first", name)
		case name == option.CaughtUp.Name:
			set.Apply(option.CaughtUp.Is(true))
		default:
			set.Apply(option.Reached.Is(true))
		}
	}
	return set.Dict(), nil
}

// guardTopic is guardConn for a call on a topic.
func guardTopic(h C.qk_handle, topic *C.char, e *C.qk_error, work func(*handle.Alias, string) error) C.qk_status {
	return guardConn(h, e, func(c *conn) error {
		var args arguments
		name := args.text("topic", topic)
		if args.err != nil {
			return args.err
		}
		return work(c.alias, name)
	})
}

//export qkafkaUnsub
func qkafkaUnsub(h C.qk_handle, topic C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardTopic(h, topic, e, func(alias *handle.Alias, name string) error {
		alias.Unsubscribe(name)
		return nil
	})
}

//export qkafkaResume
func qkafkaResume(h C.qk_handle, topic C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardTopic(h, topic, e, (*handle.Alias).Resume)
}

//export qkafkaSkip
func qkafkaSkip(h C.qk_handle, topic C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardTopic(h, topic, e, (*handle.Alias).Skip)
}

//export qkafkaSeek
func qkafkaSeek(h C.qk_handle, topic, to C.qkafka_text, e *C.qk_error) C.qk_status {
	return guardTopic(h, topic, e, func(alias *handle.Alias, name string) error {
		var args arguments
		place := args.textOrJSON("to", to)
		if args.err != nil {
			return args.err
		}
		return alias.Seek(context.Background(), name, place)
	})
}

//export qkafkaSubs
func qkafkaSubs(h C.qk_handle, out *C.qk_table, e *C.qk_error) C.qk_status {
	if h != C.QK_EVERY_ALIAS {
		return guardConn(h, e, func(c *conn) error {
			return exportResult(out, func() (*table.Table, error) { return c.alias.Subscriptions(), nil })
		})
	}
	return guard(e, func() error {
		return exportForEveryAlias(out, handle.NoSubscriptions(), func(alias *handle.Alias, rows *table.Table) {
			own := alias.Subscriptions()
			rows.AppendRange(own, 0, own.Len())
		})
	})
}
