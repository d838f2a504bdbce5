package handle

import (
	"slices"
	"time"

	"github.com/qkafka/qkafka/sub"
)

// Topics asks the broker for the names of its topics.
func (a *Alias) Topics() (topics []string, err error) {
	err = a.lookUp(func(r *sub.Reader) error {
		layouts, err := r.Layouts("", time.Now().Add(a.Timeout()))
		for _, layout := range layouts {
			topics = append(topics, layout.Topic)
		}
		return err
	})
	return slices.Compact(topics), err
}
