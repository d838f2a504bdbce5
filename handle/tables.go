package handle

import (
	"context"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// PublishTable publishes each row as a message, and waits until all are delivered.
func (a *Alias) PublishTable(ctx context.Context, topic string, rows *table.Table, settings ...option.Setting) error {
	messages, err := a.EncodeRows(topic, rows, option.Of(settings...))
	if err != nil {
		return err
	}
	return a.Publish(ctx, messages, Delivered)
}

// ReadTable reads a topic up to where it ends now. Rows have only the message
// columns that option.Meta names. To get chunks or rejects, use Read.
func (a *Alias) ReadTable(ctx context.Context, topic string, settings ...option.Setting) (*table.Table, error) {
	r, err := a.Read(ctx, ReadRequest{Topic: topic, Options: option.Of(settings...).Dict(), OnlyNamedMeta: true})
	if err != nil {
		return nil, err
	}
	whole, err := r.All(ctx)
	if err != nil {
		return nil, err
	}
	return whole.Rows(), nil
}
