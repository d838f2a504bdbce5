package ingest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

const watchInterval = time.Second

var (
	lagDesc      = prometheus.NewDesc("qkafka_lag", "Offsets not yet ingested, when the broker last answered.", []string{"topic", "partition"}, nil)
	brokerUpDesc = prometheus.NewDesc("qkafka_broker_up", "1 if the broker answered when it was last asked, else 0.", nil, nil)
)

// brokerWatch asks the broker for the lag in the background, so that no scrape
// or health check waits for a broker that is down.
type brokerWatch struct {
	up      atomic.Bool
	offsets atomic.Pointer[table.Table] // the last answer; nil while no partition is assigned
}

func (w *brokerWatch) run(ctx context.Context, alias *handle.Alias) {
	for ctx.Err() == nil {
		offsets, err := fetchOffsets(ctx, alias)
		if err == nil {
			w.offsets.Store(offsets)
		}
		w.up.Store(err == nil)
		sleep(ctx, watchInterval)
	}
}

// fetchOffsets returns the assigned partitions' offsets. With none assigned it still
// makes a request, to learn whether the broker is up.
func fetchOffsets(ctx context.Context, alias *handle.Alias) (*table.Table, error) {
	if partitions, _ := alias.Assignment(); len(partitions) > 0 {
		offsets, err := alias.Offsets(ctx)
		if err != nil || offsets.Len() > 0 {
			return offsets, err
		}
	}
	_, err := alias.Topics(ctx)
	return nil, err
}

func (*brokerWatch) Describe(out chan<- *prometheus.Desc) {
	out <- lagDesc
	out <- brokerUpDesc
}

func (w *brokerWatch) Collect(out chan<- prometheus.Metric) {
	up := 0.0
	if w.up.Load() {
		up = 1
	}
	out <- prometheus.MustNewConstMetric(brokerUpDesc, prometheus.GaugeValue, up)
	offsets := w.offsets.Load()
	for i := 0; offsets != nil && i < offsets.Len(); i++ {
		out <- prometheus.MustNewConstMetric(lagDesc, prometheus.GaugeValue, float64(offsets.Column("lag").Int(i)),
			string(offsets.Column("topic").Bytes(i)), fmt.Sprint(offsets.Column("partition").Int(i)))
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
