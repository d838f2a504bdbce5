package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// addOptionFlags adds a flag for each option in scope, and returns a function that
// gives the options whose flags were set. The library checks them, as it does for q and C.
func addOptionFlags(cmd *cobra.Command, scope option.Scope) func() (*option.Set, error) {
	options := option.All(scope)
	cmd.Flags().SetNormalizeFunc(normalizeFlagName)
	for _, o := range options {
		if o.Form == option.Switch {
			cmd.Flags().Bool(o.Name, false, o.Help)
		} else {
			cmd.Flags().String(o.Name, "", o.Help)
		}
	}
	return func() (*option.Set, error) {
		set := option.Of()
		for _, o := range options {
			if flag := cmd.Flags().Lookup(o.Name); flag.Changed {
				value, err := parseFlag(o.Form, flag.Value.String())
				if err != nil {
					return nil, fmt.Errorf("--%s: %w", flag.Name, err)
				}
				set.Apply(o.IsValue(value))
			}
		}
		return set, nil
	}
}

var startsAsURL = regexp.MustCompile(`^\w+://`)

func parseFlag(f option.Form, text string) (table.Value, error) {
	switch {
	case f == option.PlainText:
		return table.String(text), nil
	case f == option.FileName:
		content, err := readText(text, maxSchemaBytes)
		return table.String(content), err
	case f == option.Switch || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		return option.FromJSON([]byte(text))
	case startsAsURL.MatchString(text) && option.UserPart(text) != "":
		return nil, errors.New("takes no address") // whose pieces a later error would quote
	case f == option.CommaList:
		return table.Symbols(strings.Split(text, ",")...), nil
	case f == option.DottedPath:
		return pathOf(text), nil
	case f == option.Pairs && !strings.Contains(text, "="):
		return numberOrText(text), nil
	}
	var names []string
	var values []table.Value
	for pair := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("want column=value, but item %d has no =", len(names)+1)
		}
		names = append(names, strings.TrimSpace(name))
		switch f {
		case option.PathPairs:
			values = append(values, pathOf(value))
		case option.TextPairs:
			values = append(values, table.String(value))
		default:
			values = append(values, numberOrText(value))
		}
	}
	return table.NewDict(names, values...), nil
}

// pathOf reads keys and indexes between dots, where * is every item.
func pathOf(text string) table.Value {
	steps := table.Of()
	for step := range strings.SplitSeq(text, ".") {
		if step == "*" {
			steps.Append(nil)
		} else {
			steps.Append(numberOrText(step))
		}
	}
	return steps
}

func numberOrText(text string) table.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return table.IntAtom(table.Long, n)
	}
	return table.String(text)
}
