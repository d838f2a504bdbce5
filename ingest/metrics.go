package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/qkafka/qkafka/handle"
)

type metrics struct {
	registry                               *prometheus.Registry
	messages, bytes, rows, rejects, errors *prometheus.CounterVec
	batchSize, batchTime                   prometheus.Histogram
	// healthy says that the destination answered when it was last tried.
	healthy atomic.Bool
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help, label string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "qkafka_" + name + "_total", Help: help}, []string{label})
	}
	histogram := func(name, help string, least float64) prometheus.Histogram {
		return promauto.With(registry).NewHistogram(prometheus.HistogramOpts{Name: "qkafka_" + name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 4, 9)})
	}
	return &metrics{
		registry:  registry,
		messages:  counter("messages", "Messages ingested.", "topic"),
		bytes:     counter("bytes", "Bytes of those messages.", "topic"),
		rows:      counter("rows", "Rows written.", "topic"),
		rejects:   counter("rejects", "Messages passed over as bad.", "topic"),
		errors:    counter("errors", "Errors met.", "code"),
		batchSize: histogram("batch_messages", "Messages in a batch.", 1),
		batchTime: histogram("batch_seconds", "Time to write a batch.", 0.00025),
	}
}

func (m *metrics) count(topic string, batch Totals, took time.Duration) {
	m.messages.WithLabelValues(topic).Add(float64(batch.Messages))
	m.bytes.WithLabelValues(topic).Add(float64(batch.Bytes))
	m.rows.WithLabelValues(topic).Add(float64(batch.Rows))
	m.rejects.WithLabelValues(topic).Add(float64(batch.Rejects))
	m.batchSize.Observe(float64(batch.Messages))
	m.batchTime.Observe(took.Seconds())
}

// serve answers /metrics and /health until stop is called.
func (m *metrics) serve(address string, alias *handle.Alias, log *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	broker := &brokerWatch{}
	m.registry.MustRegister(broker)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case !m.healthy.Load():
			http.Error(w, "the destination is down", http.StatusServiceUnavailable)
		case !broker.up.Load():
			http.Error(w, "the broker does not answer", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	log.Info("metrics", "address", listener.Addr().String())
	ctx, cancel := context.WithCancel(context.Background())
	go broker.run(ctx, alias)
	return func() {
		cancel()
		_ = server.Close()
	}, nil
}
