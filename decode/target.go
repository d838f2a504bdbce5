package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qkafka/qkafka/table"
)

// maxSniffed bounds the columns that messages can add to a table.
const maxSniffed = 2000

// target is the columns of one table, and which value goes to which.
type target struct {
	options Options
	columns []*column
	byName  map[string]*column
	fields  *fields
	// positions are the paths into a record that start with no key. parents are the paths of the
	// option parent, which start at the top-level value.
	positions, parents []pathColumn
	// converted is the message columns whose declared type is not their default one.
	converted []*column
	records   selector
}

func newTarget(o Options) (*target, error) {
	tg := &target{options: o, byName: map[string]*column{}, fields: newFields(), records: selector{path: o.path}}
	if o.Template != nil {
		for _, name := range o.Template.Names {
			if tg.byName[name] != nil {
				return nil, fmt.Errorf("the target has column %s twice", name)
			}
			tg.addColumn(name)
		}
	}
	if err := tg.bindMessageColumns(); err != nil {
		return nil, err
	}
	if err := tg.bindMappings(); err != nil {
		return nil, err
	}
	if letter := formats[o.Format].payloadLetter; letter != 0 {
		c, err := tg.claim("decode", payloadColumn)
		if err != nil {
			return nil, err
		}
		if c.sniffed {
			c.declare(layoutOf(vectorOf(letter)))
		}
		tg.fields.bind(c, path{{key: payloadColumn}})
	}
	if o.Template != nil {
		tg.bindTemplate()
	} else {
		tg.bindDeclared()
	}
	return tg, nil
}

func (tg *target) addColumn(name string) *column {
	c := newColumn(name, &tg.options)
	tg.columns, tg.byName[name] = append(tg.columns, c), c
	return c
}

// claim returns the column that an option fills.
func (tg *target) claim(option, name string) (*column, error) {
	c := tg.byName[name]
	switch {
	case c == nil && tg.options.Template != nil:
		return nil, fmt.Errorf("option %s: the target has no column %s", option, name)
	case c == nil:
		c = tg.addColumn(name)
	case c.claimed:
		return nil, fmt.Errorf("option %s: another option fills column %s", option, name)
	}
	c.claimed = true
	return c, nil
}

func (tg *target) bindMessageColumns() error {
	for _, m := range messageColumns {
		if !slices.Contains(tg.options.Meta, m.name) {
			continue
		}
		c, err := tg.claim("meta", m.name)
		if err != nil {
			return err
		}
		switch natural := layoutOf(vectorOf(m.letter)); {
		case c.sniffed || c.layout == natural:
			c.declare(natural)
			c.sniffed, c.fill = false, m.fill
		case natural.typ == table.Mixed:
			return fmt.Errorf("option meta: column %s holds dictionaries, so it must be a general list", m.name)
		default:
			tg.converted = append(tg.converted, c)
		}
	}
	return nil
}

func (tg *target) bindMappings() error {
	for i, m := range slices.Concat(tg.options.columns, tg.options.parent) {
		option := "columns"
		if i >= len(tg.options.columns) {
			option = "parent"
		}
		if tg.options.drops(m.name) {
			continue
		}
		c, err := tg.claim(option, m.name)
		switch {
		case err != nil:
			return err
		case option == "parent":
			tg.parents = append(tg.parents, pathColumn{c, m.path})
		case len(m.path) > 0 && !m.path.positional():
			tg.fields.bind(c, m.path)
		default:
			tg.positions = append(tg.positions, pathColumn{c, m.path})
			tg.records.indexPaths = append(tg.records.indexPaths, m.path)
		}
	}
	return nil
}

// bindTemplate fills each column that no option fills from the key of the same name.
func (tg *target) bindTemplate() {
	unclaimed := slices.DeleteFunc(slices.Clone(tg.columns), func(c *column) bool {
		return c.claimed || tg.options.drops(c.name)
	})
	for _, c := range unclaimed {
		key := c.name
		if base, ok := strings.CutSuffix(key, "1"); ok && slices.Contains(tg.options.Meta, base) {
			key = base
		}
		c.claimed = true
		tg.fields.bind(c, path{{key: key}})
	}
}

// bindDeclared gives a column to each key that `types` names and `columns`
// reaches into. Such a key would otherwise have none, as it is never new.
func (tg *target) bindDeclared() {
	for _, d := range tg.options.types {
		if d.letter != dropLetter && tg.byName[d.name] == nil && *tg.fields.slot([]byte(d.name)) != nil {
			c := tg.addColumn(d.name)
			c.claimed = true
			tg.fields.bind(c, path{{key: d.name}})
		}
	}
}

// addField returns a field for a record's key that has not been seen before, adding a column if it
// needs one.
func (tg *target) addField(key []byte) (*field, error) {
	o, name := &tg.options, string(key)
	if o.drops(name) {
		f := &field{key: name}
		tg.fields.add(f)
		return f, nil
	}
	if o.Template != nil {
		routes := len(o.route) > 0 && o.route[0] == step{key: name}
		return tg.fields.addUnused(name, !routes), nil
	}
	if err := checkName(key); err != nil {
		return nil, err
	}
	f := &field{key: name}
	for n := 1; tg.byName[name] != nil && tg.byName[name].claimed; n++ {
		name = f.key + strconv.Itoa(n)
	}
	f.column = tg.byName[name]
	if f.column == nil && !o.drops(name) {
		if _, declared := o.letterOf(name); !declared && tg.isFull() {
			return nil, fmt.Errorf("key %.60q would make more than %d sniffed columns (`template` or `columns` can choose among them)", key, maxSniffed)
		}
		f.column = tg.addColumn(name)
	}
	f.onlyColumn = f.column
	if f.column != nil {
		f.column.claimed = true
	}
	tg.fields.add(f)
	return f, nil
}

func (tg *target) isFull() bool {
	return len(tg.columns) >= maxSniffed && len(sniffedNames(tg.columns)) >= maxSniffed
}

func sniffedNames(columns []*column) (names []string) {
	for _, c := range columns {
		if c.sniffed {
			names = append(names, c.name)
		}
	}
	return names
}

// truncateColumns forgets all but the first n columns.
func (tg *target) truncateColumns(n int) {
	for _, c := range tg.columns[n:] {
		delete(tg.byName, c.name)
	}
	tg.columns = tg.columns[:n]
}

// addDeclared adds the columns that `types` names and no message has held. They
// wait until now so that columns come in the order of the messages' keys.
func (tg *target) addDeclared() {
	if tg.options.Template != nil || formats[tg.options.Format].payloadLetter != 0 {
		return
	}
	for _, d := range tg.options.types {
		if d.letter != dropLetter && tg.byName[d.name] == nil {
			tg.addColumn(d.name)
		}
	}
}
