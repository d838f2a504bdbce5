package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the column at which the descriptions of flags wrap.
const helpWidth = 110

// flagGroup is a heading of --help, and the names of its flags with spaces between.
type flagGroup struct{ title, names string }

// The groups that several commands have.
var (
	connectionFlags = flagGroup{"Connecting to Kafka", "brokers set properties timeout"}
	decodingFlags   = flagGroup{"Decoding messages", "decode schema message serializer names delimiter path ignore"}
	columnFlags     = flagGroup{"Columns and their types", "types template meta columns parent epoch dateformat timestampformat nulls scale"}
	changeFlags     = flagGroup{"Keys, deletes and change events", "keydecode tombstones cdc"}
)

// groupFlags makes --help list a command's flags under headings, in the order given.
// A flag that is in no group comes last.
func groupFlags(cmd *cobra.Command, groups ...flagGroup) {
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		text := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
		listed := map[string]bool{}
		for _, group := range groups {
			flags := &pflag.FlagSet{}
			for name := range strings.FieldsSeq(group.names) {
				flags.AddFlag(cmd.Flag(name))
				listed[name] = true
			}
			text += "\n" + group.title + ":\n" + flags.FlagUsagesWrapped(helpWidth)
		}
		others := &pflag.FlagSet{}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !listed[flag.Name] {
				others.AddFlag(flag)
			}
		})
		_, err := io.WriteString(cmd.OutOrStderr(), text+"\nOther flags:\n"+others.FlagUsagesWrapped(helpWidth))
		return err
	})
}

// shortDuration writes 5m where Duration.String writes 5m0s.
func shortDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
