// Package cshim is the C that a host needs: the checks that must run before a
// call enters Go, and the entry points that q loads, which hand bytes to qhost.
package cshim

import "C"

import (
	// These define what the C here calls.
	_ "github.com/qkafka/qkafka/capi/process"
	_ "github.com/qkafka/qkafka/capi/qhost"
)
