package qhost

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/table"
)

// operations is all that kafka.q can ask for. Each arity counts the handle.
var operations = map[string]operation{
	"version": {false, 0, func(*Session, *conn, []table.Value) (table.Value, error) {
		return table.String(handle.ClientVersion()), nil
	}},
	"timeout": {false, 0, func(*Session, *conn, []table.Value) (table.Value, error) { return nil, nil }},
	"exit":    {false, 0, func(s *Session, _ *conn, _ []table.Value) (table.Value, error) { s.exit(); return nil, nil }},
	"check":   {false, 2, opCheck},
	"open":    {false, 0, opOpen},
	"attach":  {false, 2, opAttach},
	"close":   {true, 1, opClose},
	"conns":   {false, 0, opConns},

	"reconnect": {true, 2, opReconnect},

	"pub":         {true, 4, opPub},
	"append":      {true, 3, opAppend},
	"flush":       {true, 2, opFlush},
	"begin":       {true, 1, opBegin},
	"end":         {false, 1, opEnd},
	"undelivered": {true, 1, opUndelivered},

	"name":       {true, 2, opName},
	"sub":        {true, 5, opSub},
	"unsub":      {true, 2, onTopic(func(a *handle.Alias, topic string) error { a.Unsubscribe(topic); return nil })},
	"resume":     {true, 2, onTopic((*handle.Alias).Resume)},
	"skip":       {true, 2, onTopic((*handle.Alias).Skip)},
	"seek":       {true, 3, opSeek},
	"commit":     {true, 2, opCommit},
	"assign":     {true, 2, onValue(func(a *handle.Alias, v table.Value) error { return a.Assign(context.Background(), v) })},
	"subs":       {true, 1, listing(func(a *handle.Alias, _ context.Context) (*table.Table, error) { return a.Subscriptions(), nil })},
	"nosubs":     {false, 0, func(*Session, *conn, []table.Value) (table.Value, error) { return handle.NoSubscriptions(), nil }},
	"offsets":    {true, 1, listing((*handle.Alias).Offsets)},
	"checkpoint": {true, 1, listing((*handle.Alias).Checkpoint)},
	"metadata":   {true, 1, listing((*handle.Alias).Metadata)},
	"groups":     {true, 1, listing((*handle.Alias).Groups)},

	"wake":   {false, 1, opWake},
	"poll":   {true, 2, opPoll},
	"next":   {false, 1, opNext},
	"finish": {false, 2, opFinish},
	"retype": {false, 1, opRetype},

	"opendb":     {true, 4, opOpenDatabase},
	"closedb":    {true, 1, opCloseDatabase},
	"begindays":  {true, 2, onDatabase(beginDays)},
	"stageday":   {true, 2, onDatabase(stageDay)},
	"discardday": {true, 1, onDatabase(discardDay)},
	"publishday": {true, 3, onDatabase(publishDay)},
	"forget":     {true, 2, opForget},
	"keepstart":  {true, 2, onDatabase(keepStart)},
	"gaps":       {true, 2, opLostToGaps},
	"retention":  {true, 3, opLostToRetention},
	"order":      {false, 1, opOrder},

	"read":   {true, 3, opRead},
	"decode": {false, 2, opDecode},
	"chunk":  {false, 1, opChunk},
	"stop":   {false, 1, opStop},
}

type runner = func(*Session, *conn, []table.Value) (table.Value, error)

func onValue(call func(*handle.Alias, table.Value) error) runner {
	return func(_ *Session, c *conn, args []table.Value) (table.Value, error) { return nil, call(c.alias, args[0]) }
}

func onTopic(call func(*handle.Alias, string) error) runner {
	return onValue(func(a *handle.Alias, value table.Value) error {
		topic, err := topicOf(value)
		if err != nil {
			return err
		}
		return call(a, topic)
	})
}

func listing(call func(*handle.Alias, context.Context) (*table.Table, error)) runner {
	return func(_ *Session, c *conn, _ []table.Value) (table.Value, error) {
		return call(c.alias, context.Background())
	}
}

var aliasForm = regexp.MustCompile(`^:pq:kafka:([a-zA-Z][a-zA-Z0-9_]*)$`)

// opCheck validates (name;cfg) and returns the alias's name. q then closes any alias
// of that name, and calls opOpen.
func opCheck(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	text, _ := table.Text(args[0])
	match := aliasForm.FindStringSubmatch(text)
	if match == nil {
		return nil, table.TypeError("the alias must be a symbol such as `:pq:kafka:c1, whose last part is a letter and then letters, digits or underscores")
	}
	s.lastID++
	c := &conn{session: s, id: s.lastID, woken: make(chan struct{}, 1)}
	var err error
	c.alias, err = handle.Open(match[1], args[1], c.wake)
	if err != nil {
		return nil, err
	}
	s.checked = c
	return table.Sym(match[1]), nil
}

// opOpen returns the id of the alias last checked, and the address for q to connect to.
func opOpen(s *Session, _ *conn, _ []table.Value) (table.Value, error) {
	c := s.checked
	s.checked = nil
	if c == nil {
		return nil, errors.New("an alias cannot be opened from the errcb of one that its reopening closes")
	}
	var err error
	c.endpoint, err = listen()
	if err != nil {
		return nil, err
	}
	c.alias.SetTimeout(s.timeout)
	s.conns[c.id] = c
	return table.Of(long(c.id), table.Sym(c.endpoint.address())), nil
}

// opAttach takes (id;handle): q's result of connecting, which is null if it could not.
func opAttach(s *Session, _ *conn, args []table.Value) (table.Value, error) {
	c := s.byID(args[0])
	if c == nil {
		return nil, errMismatch
	}
	fd, _ := table.Whole(args[1])
	if err := c.attach(int(max(fd, -1))); err != nil {
		s.closeAndRemove(c)
		return nil, fmt.Errorf("connecting q to the library: %w", err)
	}
	return nil, nil
}

func (s *Session) byID(value table.Value) *conn {
	id, _ := table.Whole(value)
	return s.conns[id]
}

// opClose returns (notices left for errcb; the error to signal, or ""). Inside the
// alias's own target it only marks the handle closed, and opFinish closes the alias.
func opClose(s *Session, c *conn, _ []table.Value) (table.Value, error) {
	if !c.markClosed() {
		c.endpoint.readSent(c)
		return table.Of(table.Of(), table.String("")), nil
	}
	c.logged.Do(func() {}) // errcb gets the errors, so closeAndLog must not print them
	failure, notices := "", table.Of()
	if err := c.close(); err != nil {
		failure = signalOf(errors.Join(errors.New("closed "+c.alias.Name), err))
	}
	s.remove(c)
	c.alias.Begin()
	for event, more := c.alias.Next(); more; event, more = c.alias.Next() {
		if event.Notice != nil {
			notices.Append(noticeEvent(c, event.Notice))
		}
	}
	return table.Of(notices, table.String(failure)), nil
}

func opConns(s *Session, _ *conn, _ []table.Value) (table.Value, error) {
	rows, handles := handle.NoConnections(), table.New("i", "h")
	for _, c := range s.open() {
		c.alias.Describe(rows)
		handles.AppendRow(c.handle)
	}
	return &table.Dict{Keys: handles, Values: rows}, nil
}

func opSeek(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, err := topicOf(args[0])
	if err != nil {
		return nil, err
	}
	return nil, c.alias.Seek(context.Background(), topic, args[1])
}

func opCommit(s *Session, c *conn, args []table.Value) (table.Value, error) {
	s.drainAll()
	return nil, c.alias.CommitWith(context.Background(), args[0], s.outputs.Load())
}

// opName returns the name under which kafka.q keeps a topic's targets. It starts
// with the handle and a space.
func opName(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, err := topicOf(args[0])
	return table.Sym(fmt.Sprintf("%d %q", c.handle, topic)), err
}

// opSub takes (topic;targets;opts;settings). opts is the user's. settings comes from
// kafka.q: the subscription's name, whether it is routed, and whether to keep the
// types inferred so far.
func opSub(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, err := topicOf(args[0])
	if err != nil {
		return nil, err
	}
	targets, err := targetsOf(args[1])
	if err != nil {
		return nil, err
	}
	return nil, c.alias.Subscribe(handle.SubscribeRequest{
		Topic: topic, Targets: targets, Options: args[2], Host: field(args[3], "name"),
		Routed: isSet(field(args[3], "routed")), KeepSniff: isSet(field(args[3], "keep")),
	})
}

var kinds = map[string]handle.TargetKind{"rows": handle.RowsTarget, "table": handle.StoredTarget, "raw": handle.RawTarget, "pass": handle.PassTarget}

// targetsOf reads a list of (kind;table name;route;template;opts).
func targetsOf(value table.Value) ([]handle.Target, error) {
	list, _ := table.Items(value)
	targets := make([]handle.Target, len(list))
	for i, item := range list {
		fields, _ := table.Items(item)
		if len(fields) != 5 {
			return nil, errMismatch
		}
		t := &targets[i]
		kind, _ := table.Text(fields[0])
		t.Kind, t.Options = kinds[kind], fields[4]
		t.Name, _ = table.Text(fields[1])
		t.Template, _ = table.Unkeyed(fields[3])
		if keyed, ok := fields[3].(*table.Dict); ok && t.Template != nil {
			t.Keys = keyed.Keys.(*table.Table).Names
		}
		var ok bool
		t.Route, ok = cell.ValueText(fields[2])
		if !ok {
			return nil, table.TypeErrorf("a route's value must be a symbol, a string or a number, got %s", table.Describe(fields[2]))
		}
	}
	return targets, nil
}
