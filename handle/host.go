package handle

import "github.com/qkafka/qkafka/kafka"

// EventFD is a file descriptor that a host's event loop can wait on.
type EventFD = kafka.EventFD

// NewEventFD returns a descriptor whose Signal can be the wake function of Open.
func NewEventFD() (EventFD, error) { return kafka.NewEventFD() }

// Recovered returns work's error, or its panic as an error. A panic that escaped would kill the host.
func Recovered(work func() error) error { return kafka.Recovered(work) }

// ClientVersion returns the version of librdkafka.
func ClientVersion() string { return kafka.Version() }
