// Command capi is built as libqkafka.so. It holds the functions of qkafka.h, which
// convert their arguments and call package handle. No Go pointer stays with C, no
// panic leaves an export, and a host's code runs only on the thread that called in.
package main

import "C"

import (
	_ "github.com/qkafka/qkafka/capi/process" // the check that entry.c makes
	_ "github.com/qkafka/qkafka/cshim"        // the entry points that q loads
	"github.com/qkafka/qkafka/handle"
)

func init() { handle.PaceGC() }

func main() {}
