// Package tradepb is the benchmark's trade as protoc-gen-go writes it.
package tradepb

import _ "embed"

//go:generate protoc --go_out=paths=source_relative:. trade.proto

// Schema is the text that Trade is generated from.
//
//go:embed trade.proto
var Schema string
