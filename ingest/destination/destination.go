// Package destination puts batches where `qkafka ingest` sends them. Write
// returns nil only once the rows are safe, so their offsets may then be committed.
// For a Buffered destination, Flush does.
package destination

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// Config says where rows go, and how.
type Config struct {
	// URL is kdb://[user[:password]@]host:port/table or file://dir.
	URL string
	// Function is .u.upd, upsert or a name. If empty, it is upsert for a keyed
	// table and .u.upd for any other.
	Function string
	// User and Password are used where the URL has none.
	User, Password string
	TLS            bool
	// CAFile replaces the system's roots, and implies TLS.
	CAFile string
	// Format is that of files: csv, parquet, or json by default.
	Format string
	// PartitionBy is "date" to put Parquet files in a folder for each day of message time.
	PartitionBy string
	// SeveralTopics gives each topic's Parquet files a folder of their own.
	SeveralTopics bool
	// A file is finished once it has RollBytes, or is RollEvery old. Zero is a default.
	RollBytes int64
	RollEvery time.Duration
	// Timeout bounds one call. Zero is a long default.
	Timeout time.Duration
	// DryRun says that nothing will be written, so Connect must change nothing.
	DryRun bool
}

// Destination takes batches, from one goroutine at a time.
type Destination interface {
	// Connect (re)connects, and says what the rows must look like now.
	Connect(ctx context.Context) (handle.Target, error)
	// Check returns a function that finds the rows that Write cannot take, or nil if only Write can tell.
	Check() handle.RowCheck
	// Write returns once the part is safe: answered by the remote, or synced to disk.
	// For a keyed table, it returns ErrLate if the rows arrive after until. Zero is no limit.
	Write(ctx context.Context, topic string, part *handle.Part, until time.Time) error
	// IsCausedByRows reports whether an error of Write was caused by what the rows hold.
	IsCausedByRows(ctx context.Context, part *handle.Part, err error) bool
	Close() error
	// String names the destination, with no secret.
	String() string
}

// Buffered is a Destination whose rows are safe only after Flush. It takes them through Add, in
// place of Write. After an error it has dropped every row since the last Flush, and needs Connect.
type Buffered interface {
	// Add takes a batch's rows, and keeps no reference to them.
	Add(b *handle.Batch) (Added, error)
	// IsDue reports whether the rows since the last Flush are many enough, or old enough, for another.
	IsDue() bool
	Flush() error
}

// Added says what Add did with a batch.
type Added struct {
	// Rows were taken. Repeats were not, since the destination has had their messages before.
	Rows, Repeats int
	// NewPartition says that the batch is the first, since the last Flush, to have one of its partitions.
	NewPartition bool
}

// ErrDown is wrapped by errors that may go away after Connect and another Write. Any other is final.
var ErrDown = errors.New("the destination is down")

// ErrLate is wrapped by the error of a write that the destination did not begin in time.
var ErrLate = errors.New("the batch came too late, and was not written")

func down(cause error) error { return fmt.Errorf("%w: %w", ErrDown, cause) }

// SameColumns reports whether rows decoded for one target fit the other.
func SameColumns(a, b handle.Target) bool {
	if a.Template == nil || b.Template == nil {
		return a.Template == b.Template
	}
	sameType := func(x, y *table.Vector) bool { return x.Letter() == y.Letter() }
	return slices.Equal(a.Keys, b.Keys) && slices.Equal(a.Template.Names, b.Template.Names) &&
		slices.EqualFunc(a.Template.Columns, b.Template.Columns, sameType)
}

// New checks a Config. It connects to nothing. Its errors never quote the URL,
// which may hold a password.
func New(c Config) (Destination, error) {
	if c.RollBytes < 0 || c.RollEvery < 0 || c.Timeout < 0 {
		return nil, errors.New("the destination's sizes and times cannot be negative")
	}
	if c.PartitionBy != "" && (c.PartitionBy != dateKey || c.Format != "parquet") {
		return nil, errors.New("--partition-by takes date, and needs --format parquet")
	}
	if folder, ok := strings.CutPrefix(c.URL, "file://"); ok {
		return newFiles(folder, c)
	}
	if strings.HasPrefix(c.URL, "kdb://") {
		return newKdb(c)
	}
	return nil, errors.New("the destination must be kdb://host:port/table or file://dir")
}
