package handle_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/devbroker"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// openTrades returns an alias of a development broker whose topic trades has two messages.
func openTrades() (alias *handle.Alias, stop func()) {
	broker, err := devbroker.Start(devbroker.Config{Topics: []devbroker.Topic{{Name: "trades", Partitions: 1}}})
	check(err)
	alias, err = handle.New("example", map[string]string{"bootstrap.servers": broker.Addr(), "group.id": "example"})
	check(err)

	trades := table.New("sj", "sym", "size")
	trades.AppendRow("AAPL", int64(100))
	trades.AppendRow("MSFT", int64(250))
	check(alias.PublishTable(context.Background(), "trades", trades, option.KeyColumn.Is("sym")))
	return alias, func() {
		check(alias.Close())
		broker.Close()
	}
}

func printTrades(rows *table.Table) {
	for i := range rows.Len() {
		fmt.Printf("%s %d\n", rows.Column("sym").Bytes(i), rows.Column("size").Int(i))
	}
}

func ExampleAlias_PublishTable() {
	alias, stop := openTrades()
	defer stop()
	ctx := context.Background()

	trades := table.New("sj", "sym", "size")
	trades.AppendRow("IBM", int64(75))
	check(alias.PublishTable(ctx, "trades", trades, option.KeyColumn.Is("sym")))

	last, err := alias.ReadTable(ctx, "trades", option.Tail.Is(1), option.Meta.Is([]string{"offset", "msgkey"}))
	check(err)
	fmt.Printf("offset %d has key %s\n", last.Column("offset").Int(0), last.Column("msgkey").Bytes(0))
	// Output: offset 2 has key IBM
}

func ExampleAlias_ReadTable() {
	alias, stop := openTrades()
	defer stop()

	rows, err := alias.ReadTable(context.Background(), "trades", option.Types.Is(map[string]byte{"sym": 's', "size": 'j'}))
	check(err)
	printTrades(rows)
	// Output:
	// AAPL 100
	// MSFT 250
}

func ExampleAlias_SubscribeFunc() {
	alias, stop := openTrades()
	defer stop()

	check(alias.SubscribeFunc("trades", func(b *handle.Batch) error {
		for _, part := range b.Parts {
			printTrades(part.Rows)
		}
		return nil
	}, option.Start.Is(option.Beginning), option.Types.Is(map[string]byte{"size": 'j'}), option.CaughtUp.Is(true)))

	caughtUp := errors.New("caught up")
	fmt.Println(alias.Run(context.Background(), func(event handle.Event) error {
		switch {
		case event.Notice != nil:
			return errors.New(event.Notice.Text)
		case event.Milestone != nil:
			return caughtUp
		default:
			return nil
		}
	}))
	// Output:
	// AAPL 100
	// MSFT 250
	// caught up
}
