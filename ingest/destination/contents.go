package destination

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"
)

// contentsVersion is the format that is written. Every earlier one must still be read.
const contentsVersion = 1

// folderContents says which messages a folder of Parquet files has. Replacing its file is the one
// step that adds finished files to the folder, so a crash leaves all of them in or all out.
type folderContents struct {
	Version int `json:"version"`
	// Logs is keyed by logName.
	Logs map[string]logContents `json:"logs"`
	// Moves are the files of the last change, some of which may not have their final names yet.
	Moves []move `json:"moves"`
}

// move has paths relative to the folder.
type move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// logContents is the messages that the folder has of one partition.
type logContents struct {
	// Ranges are in order, and do not touch.
	Ranges []offsetRange `json:"ranges"`
	// Latest is the greatest message time, in Unix milliseconds.
	Latest int64 `json:"latest"`
}

// offsetRange is the offsets from From, up to but not including To.
type offsetRange struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func logName(topic string, partition int32, topicID string) string {
	return fmt.Sprintf("%s/%d/%s", topic, partition, topicID)
}

func (l logContents) overlaps(first, last int64) bool {
	i, _ := slices.BinarySearchFunc(l.Ranges, first+1, func(r offsetRange, offset int64) int { return cmp.Compare(r.To, offset) })
	return i < len(l.Ranges) && l.Ranges[i].From <= last
}

// with returns a copy that also has some offsets.
func (l logContents) with(added offsetRange) logContents {
	var apart []offsetRange
	for _, r := range l.Ranges {
		if r.To < added.From || r.From > added.To {
			apart = append(apart, r)
		} else {
			added = offsetRange{min(r.From, added.From), max(r.To, added.To)}
		}
	}
	l.Ranges = append(apart, added)
	slices.SortFunc(l.Ranges, func(a, b offsetRange) int { return cmp.Compare(a.From, b.From) })
	return l
}

// before returns a copy that has only the offsets before one.
func (l logContents) before(offset int64) logContents {
	kept := logContents{Latest: l.Latest}
	for _, r := range l.Ranges {
		if r.From < offset {
			kept.Ranges = append(kept.Ranges, offsetRange{r.From, min(r.To, offset)})
		}
	}
	return kept
}

func contentsPath(folder string) string { return filepath.Join(folder, stateFolder, "contents.json") }

func readContents(folder string) (*folderContents, error) {
	path := contentsPath(folder)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &folderContents{Logs: map[string]logContents{}}, nil
	} else if err != nil {
		return nil, err
	}
	c := &folderContents{}
	err = json.Unmarshal(text, c)
	leaves := func(m move) bool { return !filepath.IsLocal(m.From) || !filepath.IsLocal(m.To) }
	switch {
	case c.Version > contentsVersion:
		return nil, fmt.Errorf("%s is version %d, from a later release; this one reads up to %d", path, c.Version, contentsVersion)
	case err != nil || c.Version < 1 || c.Logs == nil || slices.ContainsFunc(c.Moves, leaves):
		return nil, fmt.Errorf("%s is not the JSON that ingest writes: restore it, or remove it and risk repeated rows", path)
	}
	return c, nil
}

func (c *folderContents) save(folder string) error {
	c.Version = contentsVersion
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return ReplaceFile(contentsPath(folder), append(text, '\n'))
}

// finishMoves gives the files of the last change their final names, unless they have them.
func (c *folderContents) finishMoves(folder string) error {
	changed := map[string]bool{}
	for _, m := range c.Moves {
		from, to := filepath.Join(folder, m.From), filepath.Join(folder, m.To)
		_, err := os.Stat(from)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := makeFolder(filepath.Dir(to)); err != nil {
			return err
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
		changed[filepath.Dir(to)] = true
	}
	for path := range changed {
		if err := SyncFolder(path); err != nil {
			return err
		}
	}
	return nil
}
