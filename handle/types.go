package handle

import (
	"github.com/qkafka/qkafka/decode"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/read"
	"github.com/qkafka/qkafka/sub"
	"github.com/qkafka/qkafka/table"
)

// The names below belong to lower layers, where they are documented. They are
// repeated here so that a host or a command imports this package alone.

// Types of subscriptions.
//
//nolint:revive // each type is documented where it is declared
type (
	SubscribeRequest = sub.Request
	Target           = sub.Target
	TargetKind       = sub.Kind
	Batch            = sub.Batch
	Part             = sub.Part
	Span             = sub.Span
	Milestone        = sub.Milestone
	Outputs          = kafka.Outputs
)

// The kinds of Target.
const (
	RowsTarget   = sub.Rows
	StoredTarget = sub.Stored
	RawTarget    = sub.Raw
	PassTarget   = sub.Pass
)

// MaxBatchMessages is the most messages that are fetched and decoded together.
const MaxBatchMessages = kafka.RunMessages

// Types of reading and decoding.
//
//nolint:revive // each type is documented where it is declared
type (
	ReadRequest = read.Request
	Chunk       = read.Chunk
	Decoder     = decode.Decoder
	Changes     = decode.Changes
	RowCheck    = table.Check
)

// Types of publishing.
//
//nolint:revive // each type is documented where it is declared
type (
	Outgoing    = pub.Batch
	PublishMode = pub.Mode
)

// The modes of Publish.
const (
	Queued    = pub.Queued
	Delivered = pub.Delivered
	Detached  = pub.Detached
)

// Types of notices, which report errors that no call can return.
//
//nolint:revive // each type is documented where it is declared
type (
	Notice    = kafka.Notice
	Position  = kafka.Position
	Partition = kafka.Partition
)

// Codes of a Notice.
const (
	CodeDecode   = kafka.CodeDecode
	CodeDelivery = kafka.CodeDelivery
	CodeGap      = kafka.CodeGap
	CodeLibrary  = kafka.CodeLibrary
	CodeRegistry = kafka.CodeRegistry
	CodeTarget   = kafka.CodeTarget
)

// Nowhere is the Position of a notice that is about no message.
var Nowhere = kafka.Nowhere

// Errors to test for with errors.Is.
var (
	ErrTimedOut       = kafka.ErrTimedOut
	ErrNoTopic        = kafka.ErrNoTopic
	ErrProducerClosed = pub.ErrClosed
)
