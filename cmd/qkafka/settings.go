package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/qkafka/qkafka/handle"
)

// normalizeFlagName lets a flag be spelled as its option is, with underscores.
func normalizeFlagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
}

func envVariable(flag string) string {
	return "QKAFKA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyDefaults gives each flag that is not on the command line the value of its
// variable, or else its value in the config file.
func applyDefaults(cmd *cobra.Command, _ []string) (err error) {
	flags := cmd.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		if value, set := os.LookupEnv(envVariable(flag.Name)); set && !flag.Changed && takesDefault(cmd, flag.Name) {
			err = errors.Join(err, setFlag(flags, flag.Name, envVariable(flag.Name), value))
		}
	})
	path, _ := flags.GetString("config")
	if err != nil || path == "" {
		return err
	}
	return applyConfig(cmd, path)
}

// takesDefault is false for --key outside pub. A variable or a config file that names pub's key
// column must not make other commands pass over messages.
func takesDefault(cmd *cobra.Command, flag string) bool {
	return flag != "version" && (flag != "key" || cmd.Name() == "pub")
}

// applyConfig's errors quote nothing of the file but known flags, since a syntax
// error can make a password part of any key.
func applyConfig(cmd *cobra.Command, path string) error {
	entries, err := readConfig(path)
	flags, seen := cmd.Flags(), map[string]bool{}
	for i := 0; err == nil && i < len(entries); i += 2 {
		name := string(normalizeFlagName(nil, entries[i].Value))
		origin := fmt.Sprintf("%s line %d", path, entries[i].Line)
		switch flag := flags.Lookup(name); {
		case flag == nil && !slices.ContainsFunc(cmd.Root().Commands(), func(c *cobra.Command) bool { return c.Flags().Lookup(name) != nil }):
			err = fmt.Errorf("%s: no command has that flag; want `flag: value`, with a space after the colon", origin)
		case seen[name]:
			err = fmt.Errorf("%s: %s is given twice", origin, name)
		case flag == nil || !takesDefault(cmd, name):
		case name == "set":
			err = prependSetFlags(flag, origin, entries[i+1])
		case !flag.Changed:
			err = setFlag(flags, name, origin, textOfNode(entries[i+1]))
		}
		seen[name] = true
	}
	return err
}

// setFlag keeps the value out of its error, as it could be a secret.
func setFlag(flags *pflag.FlagSet, name, origin, value string) error {
	if flags.Set(name, value) != nil {
		return fmt.Errorf("%s: not a valid %s for --%s", origin, flags.Lookup(name).Value.Type(), name)
	}
	return nil
}

// prependSetFlags puts the config file's librdkafka keys before those of -X, so that -X overrides each key that it repeats.
func prependSetFlags(flag *pflag.Flag, origin string, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("%s: set must map librdkafka's keys to values", origin)
	}
	var pairs []string
	for i := 0; i < len(node.Content); i += 2 {
		if value := node.Content[i+1]; value.Kind != yaml.ScalarNode || value.Anchor != "" || value.Tag == "!!null" || value.Style&yaml.TaggedStyle != 0 {
			return fmt.Errorf("%s: the value on line %d needs quotes", origin, value.Line)
		}
		if key := node.Content[i]; !handle.IsKey(key.Value) {
			return fmt.Errorf("%s: on line %d, %w", origin, key.Line, errNoSuchKey)
		}
		pairs = append(pairs, node.Content[i].Value+"="+node.Content[i+1].Value)
	}
	list := flag.Value.(pflag.SliceValue)
	return list.Replace(append(pairs, list.GetSlice()...))
}

// readConfig returns the keys and values of a YAML or JSON mapping, alternately.
func readConfig(path string) ([]*yaml.Node, error) {
	text, err := readText(path, maxSettingsBytes)
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for _, node := range []*yaml.Node{&document, &second} {
		switch err := decoder.Decode(node); {
		case err == nil || errors.Is(err, io.EOF):
		case strings.Contains(err.Error(), "anchor"): // the parser's error quotes the value, which could be a password
			return nil, fmt.Errorf("%s: a value that starts with * needs quotes", path)
		default:
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s line %d: want one YAML document, got a second", path, second.Line)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s: want a line `flag: value` for each flag", path)
	}
	if line := lineLackingSpace(document.Content[0], strings.Split(text, "\n")); line > 0 {
		return nil, fmt.Errorf("%s line %d: want `key: value`, with a space after the colon, or quotes around a value of several lines", path, line)
	}
	return document.Content[0].Content, nil
}

var pairWithoutSpace = regexp.MustCompile(`[^,] [\w.-]+:\S+$`)

// lineLackingSpace finds a key:value that YAML has taken for one key, or for
// more of the value above it. It returns 0 if there is none.
func lineLackingSpace(node *yaml.Node, lines []string) int {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		switch {
		case child.Kind != yaml.ScalarNode:
			if line := lineLackingSpace(child, lines); line > 0 {
				return line
			}
		case child.Style != 0:
		case isKey && strings.Contains(child.Value, ":") && node.Content[i+1].Tag == "!!null":
			return child.Line
		case node.Style != yaml.FlowStyle && pairWithoutSpace.MatchString(child.Value) && !strings.Contains(lines[min(child.Line, len(lines))-1], child.Value):
			return child.Line
		}
	}
	return 0
}

// textOfNode returns a scalar as it was written, and anything else as JSON.
func textOfNode(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode {
		return node.Value
	}
	return string(appendJSON(nil, node))
}

// appendJSON keeps the order of keys, which decoding to a map would lose.
func appendJSON(dst []byte, node *yaml.Node) []byte {
	switch {
	case node.Kind == yaml.AliasNode:
		return append(dst, '*') // not JSON, and so refused
	case node.Kind == yaml.MappingNode:
		dst = append(dst, '{')
		for i := 0; i < len(node.Content); i += 2 {
			dst = append(appendString(dst, node.Content[i].Value), ':')
			dst = append(appendJSON(dst, node.Content[i+1]), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte{','}), '}')
	case node.Kind == yaml.SequenceNode:
		dst = append(dst, '[')
		for _, item := range node.Content {
			dst = append(appendJSON(dst, item), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte{','}), ']')
	case node.Tag == "!!null":
		return append(dst, "null"...)
	case node.Tag == "!!int" || node.Tag == "!!bool":
		return append(dst, node.Value...)
	default:
		return appendString(dst, node.Value)
	}
}

func appendString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text)
	return append(dst, quoted...)
}
