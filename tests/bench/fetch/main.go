// Command fetch reads a topic with our fetcher and decodes nothing. It prints the number of messages.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: fetch BROKERS TOPIC")
	}
	alias, err := handle.New("fetch", map[string]string{"bootstrap.servers": os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	ctx, count := context.Background(), 0
	read, err := alias.Read(ctx, handle.ReadRequest{Topic: os.Args[2], Chunked: true, Undecoded: func(ms *table.Messages) error {
		count += ms.Len()
		return nil
	}})
	if err == nil {
		err = read.Drain(ctx, func(float64) {})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(count)
}
