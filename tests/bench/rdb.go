package main

import "os"

// rdbCase replays an open day, as after a restart.
func rdbCase() benchCase {
	return benchCase{
		name: "rdb", headline: rate,
		sides: []side{
			{"q-rdb", oursQ, "rdb", withDatabase},
			{"q-subscribe", oursQ, "replay", withDatabase},
		},
		targets: []target{{metric: rate, side: "q-rdb", against: "q-subscribe", atLeast: 0.9}},
	}
}

// withDatabase gives a side a day of trades and an empty folder.
func withDatabase(c *cluster) (*trial, error) {
	const folder = outputFolder + "db"
	s, err := c.sharedStock(times(0.5)(c.opts.messages))
	if err != nil {
		return nil, err
	}
	t := c.newTrial(s)
	t.env["DB"], t.timedRows = folder, int(s.holds.rows)
	return t, os.RemoveAll(folder)
}
