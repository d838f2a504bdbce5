package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qkafka/qkafka/internal/option"
)

// redacted returns an error's text without the user part of any address that the
// command was given. An address given to the wrong flag would otherwise be quoted, password and all.
func redacted(cmd *cobra.Command, err error) string {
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
	return text
}
