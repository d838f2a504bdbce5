package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// output is the flag that says how tables are printed.
type output struct {
	format  string
	formats []string // those that the command takes
}

func addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	o := &output{formats: formats}
	cmd.Flags().StringVar(&o.format, "format", "", "the output's `format`: "+strings.Join(formats, ", ")+" (default table on a terminal, else json)")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *output) writer() (text.Writer, error) {
	format := o.effectiveFormat()
	if !slices.Contains(o.formats, format) {
		return nil, fmt.Errorf("format %q: want one of %s", format, strings.Join(o.formats, ", "))
	}
	return text.NewWriter(format, stdout())
}

// stdout returns the standard output, and makes a closed pipe a write error, which unlessPipeClosed drops.
func stdout() *os.File {
	signal.Ignore(syscall.SIGPIPE)
	return os.Stdout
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
