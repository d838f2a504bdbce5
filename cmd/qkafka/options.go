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

// form is the shorthand that an option's flag takes. All but text also take JSON.
type form int

const (
	plainText    form = iota
	fileText          // the name of a file that holds the text
	switched          // on or off
	list              // a,b
	path              // a.b.0
	byColumn          // a=x,b=y, or one value for all
	textByName        // a=1,b=y, where 1 is text too
	pathByColumn      // a=b.c,d=e
)

// optionFlag is a flag that gives the library's option of the same name.
type optionFlag struct {
	name  string
	form  form
	usage string
}

var decodingFlags = []optionFlag{
	{"decode", plainText, "the messages' `format`: json, connect, avro, protobuf, csv, q, bytes or string"},
	{"types", byColumn, "q type letters, as `column=letter`,..."},
	{"template", byColumn, "exactly these columns, as `column=letter`,..."},
	{"path", path, "where the records are in a message, as `key.key`"},
	{"columns", pathByColumn, "where each column is in a record, as `column=key.key`,..."},
	{"parent", pathByColumn, "columns from the message around the records, as `column=key.key`,..."},
	{"meta", list, "message `columns` to keep: topic, partition, offset, msgtime, msgkey, headers"},
	{"ignore", list, "`payloads` that are not data, or JSON of keys to values"},
	{"epoch", byColumn, "what numbers in time columns count, as `column=unit`,... or one unit"},
	{"nulls", list, "`values` that mean null, such as NA, or JSON of columns to values"},
	{"dateformat", plainText, "a strptime `pattern` for dates"},
	{"timestampformat", plainText, "a strptime `pattern` for timestamps"},
	{"tombstones", plainText, "`what` a null value becomes: row, skip, reject or delete"},
	{"ignore_errors", switched, "pass over messages that do not decode"},
	{"names", list, "the `columns` of CSV messages"},
	{"delimiter", plainText, "the `character` between the fields of CSV messages"},
	{"schema", fileText, "a `file` with the Avro or Protobuf schema, where there is no registry"},
	{"message", plainText, "the Protobuf message's `name`"},
	{"serializer", plainText, "the `language` of the Protobuf producers, java or go, where their frames differ"},
	{"keydecode", plainText, "the `format` of message keys, to make them columns"},
	{"cdc", plainText, "the `kind` of change events: debezium or flat"},
	{"scale", byColumn, "the scale of base64 decimals, as `column=digits`,... or one number"},
}

// addOptionFlags returns a function that gives the options whose flags were set.
// The library checks them, as it does for q and C.
func addOptionFlags(cmd *cobra.Command, options []optionFlag) func() (*option.Set, error) {
	cmd.Flags().SetNormalizeFunc(dashed)
	for _, o := range options {
		if o.form == switched {
			cmd.Flags().Bool(o.name, false, o.usage)
		} else {
			cmd.Flags().String(o.name, "", o.usage)
		}
	}
	return func() (*option.Set, error) {
		set := option.From(nil)
		for _, o := range options {
			if flag := cmd.Flags().Lookup(o.name); flag.Changed {
				value, err := o.form.parse(flag.Value.String())
				if err != nil {
					return nil, fmt.Errorf("--%s: %w", flag.Name, err)
				}
				set.Put(o.name, value)
			}
		}
		return set, nil
	}
}

var startsAsURL = regexp.MustCompile(`^\w+://`)

func (f form) parse(text string) (table.Value, error) {
	switch {
	case f == plainText:
		return table.String(text), nil
	case f == fileText:
		content, err := readText(text, maxSchemaBytes)
		return table.String(content), err
	case f == switched || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		return option.FromJSON([]byte(text))
	case startsAsURL.MatchString(text) && option.UserPart(text) != "":
		return nil, errors.New("takes no address") // whose pieces a later error would quote
	case f == list:
		return table.Symbols(strings.Split(text, ",")...), nil
	case f == path:
		return pathOf(text), nil
	case f == byColumn && !strings.Contains(text, "="):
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
		if f == pathByColumn {
			values = append(values, pathOf(value))
		} else if f == textByName {
			values = append(values, table.String(value))
		} else {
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
