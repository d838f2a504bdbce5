package handle

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/registry"
	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/kafka/direct"
	"github.com/qkafka/qkafka/table"
)

// checkedCfg is a cfg and what is made from it without connecting. It may hold secrets.
type checkedCfg struct {
	given    map[string]string
	registry *registry.Client
	config   *kafka.Config
	choice   *direct.Choice
}

func checkCfg(given map[string]string) (_ *checkedCfg, err error) {
	c, settings := &checkedCfg{given: map[string]string{}}, maps.Clone(given)
	maps.Copy(c.given, given)
	c.registry, err = registry.Take(settings)
	if err != nil {
		return nil, err
	}
	c.config, err = kafka.NewConfig(settings)
	if err != nil {
		return nil, err
	}
	c.choice, err = direct.Choose(c.config)
	return c, err
}

func (a *Alias) currentCfg() *checkedCfg {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cfg
}

func parseCfg(cfg table.Value) (map[string]string, error) {
	keys, values, ok := option.Entries(cfg)
	if !ok {
		return nil, table.TypeErrorf("cfg must be a dictionary of librdkafka's keys to symbols or strings, got %s", table.Describe(cfg))
	}
	settings := map[string]string{}
	for i, key := range keys {
		text, ok := table.Text(values[i])
		if n, whole := table.Whole(values[i]); whole {
			text, ok = strconv.FormatInt(n, 10), true
		} else if atom, _ := values[i].(table.Atom); atom.Type == table.Bool {
			text, ok = strconv.FormatBool(atom.Int() != 0), true
		}
		if !ok {
			return nil, fmt.Errorf("cfg %s: want a symbol or a string, got %s", key, table.Describe(values[i]))
		}
		if earlier, twice := settings[key]; twice && earlier != text {
			return nil, fmt.Errorf("cfg %s: given twice, with different values", key)
		}
		settings[key] = text
	}
	return settings, nil
}

// IsKey reports whether librdkafka or the schema registry has a cfg key.
func IsKey(key string) bool { return registry.IsKey(key) || kafka.IsKey(key) }

// CanonicalKey returns one spelling for a cfg key that has several.
func CanonicalKey(key string) string { return kafka.CanonicalKey(key) }

// RefuseJavaKey returns an error for a key of the Java client that librdkafka lacks.
func RefuseJavaKey(key string) error { return kafka.RefuseJavaKey(key) }
