package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// output is the flag that says how tables are printed.
type output struct{ format string }

func addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	o := &output{}
	cmd.Flags().StringVar(&o.format, "format", "", "`"+strings.Join(formats, "|")+"` (default table on a terminal, else json)")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *output) writer() (text.Writer, error) {
	// A closed pipe is then a write error, which unlessPipeClosed drops.
	signal.Ignore(syscall.SIGPIPE)
	return text.NewWriter(o.effectiveFormat(), os.Stdout)
}

func (o *output) effectiveFormat() string {
	if isTerminal(os.Stdout) {
		return cmp.Or(o.format, "table")
	}
	return cmp.Or(o.format, "json")
}

func (o *output) print(rows *table.Table) error {
	w, err := o.writer()
	if err != nil {
		return err
	}
	return unlessPipeClosed(cmp.Or(w.Write(rows), w.Flush()))
}

// unlessPipeClosed drops the error of writing to a program that has stopped reading, such as head.
func unlessPipeClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func isTerminal(f *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

// printTable opens an alias, and prints the table that query returns.
func (c *connection) printTable(ctx context.Context, out *output, query func(*handle.Alias) (*table.Table, error)) error {
	return c.runInterruptibly(ctx, func(alias *handle.Alias) error {
		rows, err := query(alias)
		if err != nil {
			return err
		}
		return out.print(rows)
	})
}
