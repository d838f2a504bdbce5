package main

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qkafka/qkafka/table/option"
)

// redactErrors keeps the user part of any address that a command was given out
// of its errors. One in the wrong place is quoted as a bad file, number or name.
func redactErrors(cmd *cobra.Command) {
	type step = func(*cobra.Command, []string) error
	redacting := func(run step) step {
		return func(cmd *cobra.Command, args []string) error { return redacted(cmd, run(cmd, args)) }
	}
	if cmd.Args != nil {
		cmd.Args = redacting(cmd.Args)
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return redacted(cmd, cmd.Root().FlagErrorFunc()(cmd, err))
	})
	cmd.PreRun = func(*cobra.Command, []string) { cmd.RunE = redacting(cmd.RunE) }
}

func redacted(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	hide := func(value string) {
		if user := option.UserPart(value); user != "" {
			quoted := strconv.Quote(user)
			text = strings.NewReplacer(user+"@", "***@", quoted[1:len(quoted)-1]+"@", "***@").Replace(text)
		}
	}
	for _, arg := range os.Args[1:] {
		hide(arg)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) { hide(flag.Value.String()) })
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}
