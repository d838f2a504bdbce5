package main

// pipelineCase has a q target publish each batch that it is given. The clock
// stops when the last of them is delivered, or its transaction committed.
func pipelineCase() benchCase {
	return benchCase{
		name: "pipeline", headline: rate,
		sides: []side{
			{"q-transaction", oursQ, "transaction", piped(times(0.5))},
			{"q-auto", oursQ, "pipeline", piped(times(0.5))},
		},
		targets: []target{{metric: rate, side: "q-transaction", against: "q-auto", atLeast: 0.8}},
	}
}

// piped is gated, with a topic to publish to, which is then checked.
func piped(size size) preparer {
	return func(c *cluster) (*trial, error) {
		t, err := gated(size)(c)
		if err != nil {
			return nil, err
		}
		out, err := c.newTopic()
		t.env["OUT"] = out
		t.published = func() (tally, error) { return c.readBack(out) }
		t.confirm = func() error { return c.deleteTopics(out) }
		return t, err
	}
}
