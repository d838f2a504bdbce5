// Package kafka is the only code that touches confluent-kafka-go or librdkafka.
// Messages cross it in batches, and no call waits longer than it is told to.
package kafka

import (
	"fmt"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Version returns librdkafka's version.
func Version() string {
	_, version := confluent.LibraryVersion()
	return version
}

// checkVersion refuses an older librdkafka. One that the host has linked or
// loaded globally takes the place of ours, and could lack calls that we make.
func checkVersion() error {
	const least = 0x020f0000
	if number, version := confluent.LibraryVersion(); number < least {
		return fmt.Errorf("this process has librdkafka %s, and qkafka needs 2.15 or later: load libqkafka.so with RTLD_DEEPBIND, or link a later one", version)
	}
	return nil
}
