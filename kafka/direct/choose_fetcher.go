package direct

import (
	"sync"

	"github.com/qkafka/qkafka/kafka"
)

// newFetcher makes a fetcher of the chosen cluster's. A read asks for one before its
// first look-up, so until then the choice is put off to the fetcher's first use.
func (f *fallback) newFetcher(create func(kafka.Cluster) (kafka.Fetcher, error)) (kafka.Fetcher, error) {
	if chosen := f.decided(); chosen != nil {
		return create(chosen)
	}
	direct, err := create(f.direct)
	if err != nil {
		return nil, err
	}
	return &lateFetcher{sync.OnceValue(func() kafka.Fetcher {
		chosen := f.decided()
		if chosen == nil || chosen == f.direct {
			return direct
		}
		fetcher, err := create(chosen)
		if err != nil {
			return direct // it will report the handshake that fails
		}
		direct.Close()
		return fetcher
	})}, nil
}

// lateFetcher is the fetcher that get returns.
type lateFetcher struct{ get func() kafka.Fetcher }

func (l *lateFetcher) Open(topic string, wake func()) kafka.Feed { return l.get().Open(topic, wake) }
func (l *lateFetcher) Explain(err error) error                   { return l.get().Explain(err) }
func (l *lateFetcher) AddStats(stats kafka.Stats)                { l.get().AddStats(stats) }
func (l *lateFetcher) Close()                                    { l.get().Close() }
