// Package process holds the checks on the host's process that must run, in C,
// before a call enters Go.
package process

import "C"
