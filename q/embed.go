// Package q gives Go the q code that must also run where kafka.q is not loaded.
package q

import (
	_ "embed" // the q source
	"regexp"
	"strings"
)

//go:embed kafka_changes.q
var changes string

var commentLine = regexp.MustCompile(`(?m)^ */.*\n`)

// ApplyChanges returns the lambda of .kafka.i.applyChanges, without the
// comments, which would swallow the rest of it once its lines are joined.
func ApplyChanges() string {
	_, lambda, _ := strings.Cut(commentLine.ReplaceAllString(changes, ""), ":")
	return lambda
}
