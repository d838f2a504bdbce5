package qhost

import (
	"context"
	"errors"
	"time"

	"github.com/qkafka/qkafka/internal/hdb"
	"github.com/qkafka/qkafka/table"
)

// These are the operations of kafka_rdb.q. An alias keeps one database at most.

const secondsPerDay = 86400

func dayOf(date table.Value) time.Time {
	atom, _ := date.(table.Atom)
	return time.Unix((atom.Int()+table.EpochDays)*secondsPerDay, 0).UTC()
}

func dateOf(day time.Time) table.Atom {
	return table.IntAtom(table.Date, day.Unix()/secondsPerDay-table.EpochDays)
}

// opOpenDatabase takes (path;from;to), and returns the work folder, the day to open,
// the state file of the day before it or "", and whether the database has been started before.
func opOpenDatabase(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	path, _ := table.Text(args[0])
	c.closeDatabase()
	var err error
	c.database, err = hdb.Open(path)
	if err != nil {
		return nil, err
	}
	day, stateFile, err := c.database.Next(dayOf(args[1]), dayOf(args[2]))
	begun := table.BoolAtom(stateFile != "" || c.database.HasBegun())
	return table.Of(table.String(c.database.Work()), dateOf(day), table.String(stateFile), begun), err
}

func opCloseDatabase(_ *Session, c *conn, _ []table.Value) (table.Value, error) {
	c.closeDatabase()
	return nil, nil
}

func (c *conn) closeDatabase() {
	c.database.Close()
	c.database = nil
}

func onDatabase(call func(*hdb.Folder, []table.Value) error) runner {
	return func(_ *Session, c *conn, args []table.Value) (table.Value, error) {
		if c.database == nil {
			return nil, errors.New("the alias has no database open")
		}
		return nil, call(c.database, args)
	}
}

func beginDays(f *hdb.Folder, args []table.Value) error { return f.Begin(dayOf(args[0])) }

func stageDay(f *hdb.Folder, args []table.Value) error { return f.Stage(dayOf(args[0])) }

func discardDay(f *hdb.Folder, _ []table.Value) error { return f.Discard() }

// keepStart takes the bytes of the start file.
func keepStart(f *hdb.Folder, args []table.Value) error {
	start, ok := args[0].(*table.Vector)
	if !ok {
		return errMismatch
	}
	return f.KeepStart(start.Data)
}

// publishDay takes (date;the bytes of its state file).
func publishDay(f *hdb.Folder, args []table.Value) error {
	state, ok := args[1].(*table.Vector)
	if !ok {
		return errMismatch
	}
	return f.Publish(dayOf(args[0]), state.Data)
}

func opForget(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, _ := table.Text(args[0])
	return nil, c.alias.Forget(context.Background(), topic)
}

func opLostToGaps(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, _ := table.Text(args[0])
	return table.IntAtom(table.Timestamp, c.alias.LostToGaps(context.Background(), topic)), nil
}

// opLostToRetention takes (topic;how many of its partitions have a stored offset).
func opLostToRetention(_ *Session, c *conn, args []table.Value) (table.Value, error) {
	topic, _ := table.Text(args[0])
	known, _ := table.Whole(args[1])
	until, err := c.alias.LostToRetention(context.Background(), topic, int(known))
	return table.IntAtom(table.Timestamp, until), err
}

func opOrder(_ *Session, _ *conn, args []table.Value) (table.Value, error) {
	rows, err := rowsOf(args[0])
	if err != nil {
		return nil, err
	}
	return hdb.Order(rows)
}
