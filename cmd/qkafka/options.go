package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/table"
)

// addOptionFlags adds a flag for each option in scope, and returns a function that
// gives the options whose flags were set. The library checks them, as it does for q and C.
func addOptionFlags(cmd *cobra.Command, scope option.Scope) func() (*option.Set, error) {
	return addFlagsFor(cmd, option.All(scope)...)
}

func addFlagsFor(cmd *cobra.Command, options ...*option.Option) func() (*option.Set, error) {
	cmd.Flags().SetNormalizeFunc(normalizeFlagName)
	for _, o := range options {
		switch o.Form {
		case option.Switch:
			cmd.Flags().Bool(o.Name, false, o.Help)
		case option.KeyList, option.ValueLists:
			cmd.Flags().StringArray(o.Name, nil, o.Help)
		default:
			cmd.Flags().String(o.Name, o.Default, o.Help)
		}
	}
	return func() (*option.Set, error) {
		set := option.Of()
		for _, o := range options {
			if flag := cmd.Flags().Lookup(o.Name); flag.Changed {
				value, err := valueOfFlag(o.Form, flag)
				if o == option.Start.Option {
					value = table.String(fullTime(flag.Value.String(), time.Now()))
				}
				if err != nil {
					return nil, fmt.Errorf("--%s: %w", flag.Name, err)
				}
				set.Apply(o.IsValue(value))
			}
		}
		return set, nil
	}
}

func valueOfFlag(f option.Form, flag *pflag.Flag) (table.Value, error) {
	switch f {
	case option.KeyList:
		return parseKeys(flag.Value.(pflag.SliceValue).GetSlice())
	case option.ValueLists:
		return parseValueLists(flag.Value.(pflag.SliceValue).GetSlice())
	default:
		return parseFlag(f, flag.Value.String())
	}
}

// parseKeys takes a JSON object as one key, commas and all, since many topics have such keys.
func parseKeys(texts []string) (table.Value, error) {
	keys := table.Of()
	for _, text := range texts {
		switch {
		case strings.HasPrefix(text, "{"):
			keys.Append(table.String(text))
		case strings.HasPrefix(text, "["):
			list, err := option.FromJSON([]byte(text))
			if err != nil {
				return nil, err
			}
			keys.Items = append(keys.Items, list.(*table.Vector).Items...)
		default:
			for key := range strings.SplitSeq(text, ",") {
				keys.Append(table.String(key))
			}
		}
	}
	return keys, nil
}

// parseValueLists gathers the values of each column. They stay text, for the column's type to read.
func parseValueLists(texts []string) (table.Value, error) {
	var names []string
	var lists []table.Value
	listOf := func(name string) *table.Vector {
		if !slices.Contains(names, name) {
			names, lists = append(names, name), append(lists, table.Of())
		}
		return lists[slices.Index(names, name)].(*table.Vector)
	}
	for _, text := range texts {
		if strings.HasPrefix(text, "{") {
			dict, err := option.FromJSON([]byte(text))
			if err != nil {
				return nil, err
			}
			columns, values, _ := option.Entries(dict)
			for i, value := range values {
				list := listOf(columns[i])
				if items, ok := value.(*table.Vector); ok && items.Type == table.Mixed {
					list.Items = append(list.Items, items.Items...)
				} else {
					list.Append(value)
				}
			}
			continue
		}
		var list *table.Vector
		for item := range strings.SplitSeq(text, ",") {
			if name, value, found := strings.Cut(item, "="); found {
				list, item = listOf(strings.TrimSpace(name)), value
			} else if list == nil {
				return nil, errors.New("want column=value, such as sym=AAPL,MSFT, or JSON")
			}
			list.Append(table.String(item))
		}
	}
	return table.NewDict(names, lists...), nil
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
