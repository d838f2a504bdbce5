package handle

import (
	"github.com/qkafka/qkafka/pub"
	"github.com/qkafka/qkafka/table"
)

func (h subscriberHost) DeadLetter(ms *table.Messages) error {
	return h.alias.Publish(pub.ParcelOf(ms), pub.Delivered)
}
