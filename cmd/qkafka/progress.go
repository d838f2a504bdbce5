package main

import (
	"fmt"
	"os"
	"time"
)

// readProgress is a line on the terminal, for a read whose rows go elsewhere.
type readProgress struct {
	wanted, shown bool
	due           time.Time
}

const (
	progressInterval = 250 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func newReadProgress() *readProgress {
	return &readProgress{wanted: isTerminal(os.Stderr) && !isTerminal(os.Stdout), due: time.Now().Add(progressInterval)}
}

func (p *readProgress) show(rows int, share float64) {
	if p.wanted && time.Now().After(p.due) {
		fmt.Fprintf(os.Stderr, "%s%d rows, %d%%", eraseLine, rows, int(100*share))
		p.shown, p.due = true, time.Now().Add(progressInterval)
	}
}

func (p *readProgress) erase() {
	if p.shown {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
