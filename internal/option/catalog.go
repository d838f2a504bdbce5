package option

import (
	"math"
	"time"

	"github.com/qkafka/qkafka/table"
)

// To add an option, declare it here and read it where it is used. The command's
// flags, what a route may set and what a read inherits all follow from its Scope.

const (
	// decoding is the scope of most options that say how messages become rows.
	decoding      = ForSubscription | ForRead | ReadFlag | IngestFlag
	columnOption  = decoding | ForRoute | InheritedWithFormat
	recordOption  = decoding | PicksRecords | InheritedWithFormat
	fileOption    = ForFile | PubFlag
	longestPause  = math.MaxInt32 * time.Millisecond
	longestWait   = math.MaxInt64 / time.Millisecond * time.Millisecond
	publishOption = ForPublish | PubFlag
)

// Options that say which records a message holds.
var (
	Decode     = text("decode", recordOption, "the messages' `format`: json, connect, avro, protobuf, csv, q, bytes or string").withDefault("json")
	Path       = typed("path", recordOption, DottedPath, Steps.value, "where the records are in a message, as `key.key`")
	Route      = typed("route", ForSubscription|PicksRecords, DottedPath, Steps.value, "where a record has the value that picks its target")
	Ignore     = typed("ignore", recordOption, CommaList, stringList, "`payloads` that are not data, or JSON of keys to values")
	Names      = typed("names", recordOption, CommaList, symbolList, "the `columns` of CSV messages")
	Delimiter  = text("delimiter", recordOption, "the `character` between the fields of CSV messages, if not a comma")
	Schema     = Text{Option: declare("schema", recordOption, FileName, "a `file` with the Avro or Protobuf schema, where there is no registry")}
	Message    = text("message", recordOption, "the Protobuf message's `name`")
	Serializer = text("serializer", recordOption, "the `language` of the Protobuf producers, java or go, where their frames differ", "java", "go")
)

// Options that say how records become columns.
var (
	Types           = typed("types", columnOption, Pairs, typeLetters, "q type letters, as `column=letter`,...")
	Template        = typed("template", decoding|ForRoute, Pairs, asValue[*table.Table], "exactly these columns, as `column=letter`,...")
	Meta            = typed("meta", decoding|ForRoute, CommaList, symbolList, "message `columns` to keep: topic, partition, offset, msgtime, msgkey, headers")
	Columns         = typed("columns", columnOption, PathPairs, columnPaths, "where each column is in a record, as `column=key.key`,...")
	Parent          = typed("parent", columnOption, PathPairs, columnPaths, "columns from the message around the records, as `column=key.key`,...")
	Epoch           = perColumn("epoch", Pairs, stringValue, "what numbers in time columns count, as `column=unit`,... or one unit")
	DateFormat      = perColumn("dateformat", PlainText, stringValue, "a strptime `pattern` for dates")
	TimestampFormat = perColumn("timestampformat", PlainText, stringValue, "a strptime `pattern` for timestamps")
	Nulls           = perColumn("nulls", CommaList, stringList, "`values` that mean null, such as NA, or JSON of columns to values")
	Scale           = perColumn("scale", Pairs, long, "the scale of base64 decimals, as `column=digits`,... or one number; text in place of digits if they are plain text")
)

// Options for message keys and change events.
var (
	KeyDecode  = text("keydecode", decoding|InheritedWithFormat, "the `format` of message keys, to make them columns")
	CDC        = text("cdc", decoding|InheritedWithFormat, "the `kind` of change events: debezium or flat", "debezium", "flat")
	Tombstones = text("tombstones", decoding|Inherited, "`what` a null value becomes: row, skip, reject or delete (default delete under --cdc; else row, or reject in ingest without --raw)", "row", "skip", "reject", "delete")
)

// Options that choose messages and rows by their content.
var (
	MessageKeys = typed("key", ForRead|ForSubscription|IngestFlag|PicksRecords, KeyList, stringList, "only the messages with these `keys`, as a,b or a JSON array")
	Filter      = typed("filter", ForRead|ForSubscription|ForRoute|IngestFlag|PicksRecords, ValueLists, valueLists, "only the rows with these values, as `column=value`,value,...")
	Last        = boolean("last", ForRead, "only the latest message of each key, less the keys that were deleted")
)

// Options for messages that do not decode.
var (
	IgnoreErrors = boolean("ignore_errors", decoding|Inherited, "pass over messages that do not decode")
	StoreRejects = boolean("store_rejects", ForSubscription|ForRead|Inherited, "keep the messages that do not decode in a table")
	RejectsTable = text("rejects_table", ForSubscription|ForRead|Inherited, "the name of that table")
	DeadLetter   = text("dead_letter", ForSubscription|IngestFlag, "a `topic` for the messages that cannot be decoded or written")
)

// Options of a subscription.
var (
	Start      = typed("start", ForSubscription|IngestFlag, PlainText, Position.value, "`where` to begin while no position is stored: beginning, end or a time (default beginning, unless a group has auto.offset.reset)")
	Group      = boolean("group", ForSubscription, "share the partitions with the consumer group")
	Commit     = text("commit", ForSubscription, "who commits offsets: auto, manual or transaction", "auto", "manual", "transaction")
	MaxPerWake = whole("max_per_wake", ForSubscription, 1, "the most messages in a batch")
	BatchWait  = millis("batch_wait", ForSubscription, longestPause, "how long a batch that is not full waits for more messages")
	Grace      = millis("grace", ForSubscription, longestPause, "how long after until an earlier message may still arrive")
	CaughtUp   = callback("caughtup", "report when the messages that were there at the start have been delivered")
	Reached    = callback("reached", "report when every partition has passed until")
)

// Options that bound a read. The command parses their flags itself, to take kcat's forms too.
var (
	Partition = typed("partition", ForRead, CommaList, partitionList, "only these partitions, as a `list` such as 0,2,5-7")
	Offset    = typed("offset", ForRead, PlainText, OffsetRange.value, "`where`: FROM, FROM-TO, -N for the last N, beginning, end, or s@MS and e@MS as in kcat")
	Since     = timestamp("msgtime", ForRead, "only messages at or after this `time`, such as 2026-01-05T09:30:00Z, 09:30 (today, UTC) or -15m")
	Until     = timestamp("until", ForRead|ForSubscription, "only messages at or before this `time`; a date means the end of that day")
	Lateness  = span("lateness", ForRead, "stop at --until, as no message is more than this `duration` out of order, such as 5s")
	Order     = text("order", ForRead, "the rows' `order`: partition, or msgtime to merge the partitions by time", "partition", "msgtime").withDefault("partition")
	Tail      = whole("tail", ForRead, 0, "only the last `n` messages of each partition")
	Limit     = whole("limit", ForRead, 0, "stop after `n` messages in all")
)

// Options of a publish. A list has one item for all messages, or one for each.
var (
	ToPartition = typed("partition", publishOption, Pairs, partitionList, "the partition's `number`, if the key should not decide")
	MessageTime = typed("msgtime", ForPublish, PlainText, timestampList, "the messages' time, if not the time of sending")
	Headers     = typed("headers", publishOption, TextPairs, headerDict, "headers for every message, as `name=value`,...")
	Wait        = millis("wait", ForPublish, longestWait, "how long to wait for room in the queue")
	KeyColumn   = text("keycol", ForPublish, "the `column` that holds each message's key")
	TimeColumn  = text("timecol", publishOption, "the `column` that holds each message's time")
	Encode      = text("encode", publishOption, "the messages' `format`: json, avro or q", "json", "q", "avro").withDefault("json")
	Subject     = text("subject", publishOption, "the Avro schema's `subject`, if not TOPIC-value")
	Register    = boolean("register", publishOption, "register an Avro schema made from the records")
)

// Options that say how to read a file that is being published.
var (
	FileFormat     = text("format", fileOption, "the file's `format`, json or csv, if its content should not decide; or raw, for a message of each line", "json", "csv", "raw")
	FileSkip       = whole("skip", fileOption, 0, "pass over this `number` of lines first, such as a title")
	FileTypes      = typed("types", fileOption, Pairs, typeLetters, "q type letters for CSV columns, as `column=letter`,...; C is text")
	FileDateFormat = text("dateformat", fileOption, "a strptime `pattern` for the dates in CSV")
	FileDecimal    = text("decimal", fileOption, "the decimal `mark` in CSV, point or comma; the other is between thousands", "point", "comma")
	FileDelimiter  = text("delimiter", fileOption, "the `character` between CSV fields, if the header should not decide")
	FileNames      = typed("names", fileOption, CommaList, symbolList, "the `columns` of CSV that has no header")
	FileNulls      = typed("nulls", fileOption, CommaList, stringList, "the `values` that mean null in any CSV column")
	FileTotals     = text("totals", fileOption, "the `action` for a CSV row of totals: skip or keep", "skip", "keep")
	FileUnguard    = boolean("unguard", fileOption, "take off the apostrophe that read and ingest put before CSV text")
)
