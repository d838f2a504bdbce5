package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/ingest/destination"
	"github.com/qkafka/qkafka/table"
)

// checkpointVersion is the format that is written. Every earlier one must still be read.
const checkpointVersion = 2

// checkpoint is a file of the next offset to read in each partition.
type checkpoint struct {
	path string
	lock *os.File

	Version int `json:"version"`
	// Started has the topics and patterns that have been run, even with no partition yet.
	Started []string `json:"started"`
	Offsets []offset `json:"offsets"`
}

type offset struct {
	Topic     string `json:"topic"`
	Partition *int32 `json:"partition"`
	Offset    *int64 `json:"offset"`
	// TopicID is empty in version 1, and from a broker that has no topic ids.
	TopicID string `json:"topic_id,omitempty"`
}

// openCheckpoint reads the file, if there is one, and unless readOnly keeps
// other processes from using it.
func openCheckpoint(path string, readOnly bool) (c *checkpoint, err error) {
	c = &checkpoint{path: path}
	if !readOnly {
		err = c.acquireLock()
	}
	if err == nil {
		err = c.read()
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("checkpoint %s: %w", path, err)
	}
	return c, nil
}

// acquireLock locks the file under its real name, which every link to it shares.
func (c *checkpoint) acquireLock() (err error) {
	c.path, err = realPath(c.path)
	if err != nil {
		return err
	}
	c.lock, err = os.OpenFile(c.path+".lock", os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return err
	}
	if unix.Flock(int(c.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return errors.New("another process is using it")
	}
	return nil
}

// realPath is filepath.EvalSymlinks for a file that may not exist yet.
func realPath(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		// Split, unlike Dir and Join, keeps a "..", which must be applied after the link before it is resolved.
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EINVAL):
			return path, nil
		case err != nil:
			return "", err
		case filepath.IsAbs(target):
			path = target
		default:
			path = folder + string(filepath.Separator) + target
		}
	}
	return "", unix.ELOOP
}

func (c *checkpoint) read() error {
	text, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), c)
	switch {
	case c.Version > checkpointVersion:
		return fmt.Errorf("its format is version %d, from a later release; this one reads up to %d", c.Version, checkpointVersion)
	case err != nil:
		// The parser's error quotes the text, and a mistaken path may be that of a secret.
		return errors.New("it is not the JSON that ingest writes")
	case c.Version < 1 || c.Offsets == nil:
		return errors.New("it has no version or no offsets")
	case slices.ContainsFunc(c.Offsets, func(o offset) bool { return o.Topic == "" || o.Partition == nil || o.Offset == nil }):
		return errors.New("an entry lacks its topic, partition or offset")
	default:
		return nil
	}
}

// startFor returns the saved offsets of a topic or pattern, or nil if it has never
// been started. A partition that they leave out starts at its beginning.
func (c *checkpoint) startFor(topic string) *table.Table {
	rows, matches := table.New("sijs", "topic", "partition", "offset", "topicid"), matcher(topic)
	for _, o := range c.Offsets {
		if matches(o.Topic) {
			rows.AppendRow(o.Topic, *o.Partition, *o.Offset, o.TopicID)
		}
	}
	covers := func(earlier string) bool { return earlier == topic || !isPattern(topic) && matcher(earlier)(topic) }
	// Version 1 does not say which patterns were run, so any may have been.
	if rows.Len() > 0 || slices.ContainsFunc(c.Started, covers) || c.Version == 1 && isPattern(topic) {
		return rows
	}
	return nil
}

// save replaces the file atomically. Topics that this run does not read keep their entries.
func (c *checkpoint) save(started []string, positions *table.Table) error {
	offsets, followed := []offset{}, map[string]bool{}
	for i := range positions.Len() {
		topic := string(positions.Column("topic").Bytes(i))
		followed[topic] = true
		offsets = append(offsets, offset{topic, new(int32(positions.Column("partition").Int(i))), new(positions.Column("offset").Int(i)),
			string(positions.Column("topicid").Bytes(i))})
	}
	c.Started = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Started, started))))
	c.Version, c.Offsets = checkpointVersion, append(offsets, slices.DeleteFunc(c.Offsets, func(o offset) bool { return followed[o.Topic] })...)
	text, err := json.MarshalIndent(c, "", " ")
	if err != nil {
		return err
	}
	return destination.ReplaceFile(c.path, append(text, '\n'))
}

func (c *checkpoint) close() {
	if c.lock != nil {
		_ = c.lock.Close()
	}
}
