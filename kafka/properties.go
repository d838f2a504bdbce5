package kafka

// #include <stdlib.h>
// #include "librdkafka.h"
import "C"

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unsafe"
)

// role is the kind of client that a key is for, as librdkafka marks it.
type role string

const (
	consumerRole role = "C"
	producerRole role = "P"
)

type property struct {
	only    role   // empty for both
	aliasOf string // empty for a key's own name
}

// properties is read from librdkafka, so that it is right for any version.
var properties = sync.OnceValue(func() map[string]property {
	type memory struct {
		text *C.char
		size C.size_t
	}
	// The stream keeps the addresses of these fields, so they must be C's.
	out := (*memory)(C.calloc(1, C.size_t(unsafe.Sizeof(memory{}))))
	defer C.free(unsafe.Pointer(out))
	stream := C.open_memstream(&out.text, &out.size)
	C.rd_kafka_conf_properties_show(stream)
	C.fclose(stream)
	defer C.free(unsafe.Pointer(out.text))

	alias := regexp.MustCompile("Alias for `([^`]+)`")
	all := map[string]property{}
	for line := range strings.Lines(C.GoString(out.text)) {
		cells := strings.SplitN(line, "|", 3)
		name := strings.TrimSpace(cells[0])
		if name == "Property" || strings.HasPrefix(name, "-") {
			continue // a table's heading
		}
		// A topic property of the same name comes later, and is not the one set.
		if _, seen := all[name]; seen || len(cells) < 3 {
			continue
		}
		p := property{only: role(strings.Trim(cells[1], " *"))}
		if match := alias.FindStringSubmatch(cells[2]); match != nil {
			p.aliasOf = match[1]
		}
		all[name] = p
	}
	return all
})

// settings is configuration as librdkafka takes it.
type settings map[string]string

type errorText [512]C.char

func (e *errorText) String() string { return C.GoString(&e[0]) }

//nolint:staticcheck // librdkafka's own words
var errUnknownKey = errors.New("No such configuration property")

// IsKey reports whether NewConfig knows a key.
func IsKey(key string) bool {
	_, err := settings{key: ""}.effective()
	return key == KeyFetcher || key == keyTokenFile || !errors.Is(err, errUnknownKey)
}

func isConsumerKey(key string) bool { return properties()[key].only != producerRole }

// AllConsumerKeys returns the canonical name of every key that librdkafka lists for a consumer.
func AllConsumerKeys() (keys []string) {
	for key, p := range properties() {
		if p.aliasOf == "" && isConsumerKey(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// getenv asks C, since Go in a shared library does not see what its host has set.
func getenv(name string) string {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.GoString(C.getenv(cName))
}

var javaKeys = map[string]string{
	"sasl.jaas.config":        "give its username and password as sasl.username and sasl.password, or for Kerberos set sasl.kerberos.keytab and sasl.kerberos.principal",
	"ssl.truststore.location": "export the certificates as PEM, and name that file in ssl.ca.location",
	"ssl.truststore.password": "remove it, as the PEM file in ssl.ca.location needs none",
	"ssl.truststore.type":     "remove it, and name a PEM file in ssl.ca.location",
	"ssl.keystore.type":       "remove it, and name a PKCS #12 file in ssl.keystore.location",
	"key.serializer":          "remove it",
	"value.serializer":        "remove it; `encode` chooses the format",
	"key.deserializer":        "remove it",
	"value.deserializer":      "remove it; `decode` chooses the format",
}

// RefuseJavaKey says what to do instead of setting a key that only Java's client has.
func RefuseJavaKey(key string) error {
	if advice, isJava := javaKeys[key]; isJava {
		return fmt.Errorf("%s is for Java's client: %s", key, advice)
	}
	return nil
}

// conf returns the settings as an object, which the caller owns.
func (s settings) conf() (*C.rd_kafka_conf_t, error) {
	conf := C.rd_kafka_conf_new()
	for key, value := range s {
		cKey, cValue := C.CString(key), C.CString(value)
		var why errorText
		result := C.rd_kafka_conf_set(conf, cKey, cValue, &why[0], C.size_t(len(why)))
		C.free(unsafe.Pointer(cKey))
		C.free(unsafe.Pointer(cValue))
		if result == 0 {
			continue
		}
		C.rd_kafka_conf_destroy(conf)
		if err := RefuseJavaKey(key); err != nil {
			return nil, fmt.Errorf("cfg %w", err)
		}
		return nil, refusal(key, why.String(), result == C.RK_CONF_UNKNOWN)
	}
	return conf, nil
}

// effective returns the values that librdkafka would use for keys: its default
// for one not set, and its own spelling of one that is.
func (s settings) effective(keys ...string) (settings, error) {
	conf, err := s.conf()
	if err != nil {
		return nil, err
	}
	defer C.rd_kafka_conf_destroy(conf)
	values := settings{}
	for _, key := range keys {
		cKey := C.CString(key)
		var value errorText
		size := C.size_t(len(value))
		C.rd_kafka_conf_get(conf, cKey, &value[0], &size)
		C.free(unsafe.Pointer(cKey))
		values[key] = value.String()
	}
	return values, nil
}

// newClient makes a bare librdkafka client that reports the given events.
func (s settings) newClient(kind C.rd_kafka_type_t, events C.int) (*C.rd_kafka_t, error) {
	conf, err := s.conf()
	if err != nil {
		return nil, err
	}
	C.rd_kafka_conf_set_events(conf, events)
	var why errorText
	client := C.rd_kafka_new(kind, conf, &why[0], C.size_t(len(why)))
	if client == nil {
		C.rd_kafka_conf_destroy(conf)
		return nil, errors.New("cfg: " + s.withoutSecrets(why.String()))
	}
	return client, nil
}

// try makes and drops a client that has nowhere to connect to. Only then does
// librdkafka check keys against each other and open the files that they name.
func (s settings) try(r role) error {
	delete(s, keyBrokers)
	delete(s, "sasl.oauthbearer.method")
	delete(s, "debug")
	s["log_level"] = "0"
	kind := C.rd_kafka_type_t(C.RK_PRODUCER)
	if r == consumerRole {
		kind = C.RK_CONSUMER
	}
	client, err := s.newClient(kind, C.RK_EVENT_ERROR)
	if err != nil {
		return err
	}
	defer C.rd_kafka_destroy_flags(client, C.RK_DESTROY_F_NO_CONSUMER_CLOSE)
	return checkToken(client)
}

// checkToken refuses a sasl.oauthbearer.config that a new client could make no
// token from. librdkafka tells of that in an event, which quotes the value.
func checkToken(client *C.rd_kafka_t) error {
	events := C.rd_kafka_queue_get_main(client)
	defer C.rd_kafka_queue_destroy(events)
	event := C.rd_kafka_queue_poll(events, 0)
	defer C.rd_kafka_event_destroy(event)
	if C.rd_kafka_event_type(event) == C.RK_EVENT_ERROR && strings.Contains(C.GoString(C.rd_kafka_event_error_string(event)), "OAUTHBEARER") {
		return errors.New("cfg sasl.oauthbearer.config: want principal=NAME, and then any of principalClaimName, scope, " +
			"scopeClaimName, lifeSeconds and extension_NAME, each as name=value with spaces between")
	}
	return nil
}
