package main

import "fmt"

// smallReadCase times the command on so few messages that starting and connecting are most of its work.
func smallReadCase(messages int) benchCase {
	return benchCase{
		name: fmt.Sprint("command-", messages), headline: callTime, untracked: pipeline(exactly(messages), checkRaw),
		sides: []side{
			{name: "read-raw", host: shell(), mode: readCommand + "raw"},
			{name: "kcat", host: shell("kcat"), mode: kcatCommand()},
		},
		targets: []target{{metric: callTime, side: "read-raw", against: "kcat", atMost: 1}},
	}
}

// smallLoadCase is smallReadCase for publishing a file.
func smallLoadCase(messages int) benchCase {
	return benchCase{
		name: fmt.Sprint("load-", messages), headline: callTime,
		untracked: func(c *cluster, s side) (figures, error) { return loadTrades(c, s, messages, false) },
		sides: []side{
			{name: "pub-json", host: shell(), mode: pubCommand},
			{name: "kcat-json", host: shell("kcat"), mode: kcatPublish + ` -l "$3"`},
		},
		targets: []target{{metric: callTime, side: "pub-json", against: "kcat-json", atMost: 1}},
	}
}
