// Package q gives Go the q code that must also run where kafka.q is not loaded.
package q

import (
	_ "embed" // the q source
	"regexp"
	"strings"
)

//go:embed kafka_changes.q
var changes string

//go:embed kafka_upsert.q
var upsert string

var commentLine = regexp.MustCompile(`(?m)^ */.*\n`)

// ApplyChanges returns the lambda of .kafka.i.applyChanges.
func ApplyChanges() string { return lambdaOf(changes) }

// Upsert returns the lambda of .kafka.i.upsert.
func Upsert() string { return lambdaOf(upsert) }

// lambdaOf leaves out the comments, which would swallow the rest of the lambda once its lines are joined.
func lambdaOf(source string) string {
	_, lambda, _ := strings.Cut(commentLine.ReplaceAllString(source, ""), ":")
	return lambda
}
