package kafka

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/qkafka/qkafka/internal/option"
)

var (
	secretKey = regexp.MustCompile(`password|secret|passphrase|\.pem$|token$|user\.info|oauthbearer\.config|jaas`)
	// keyLike is what a misspelt key looks like, as against a piece of a secret.
	keyLike = regexp.MustCompile(`^[\w.-]{0,60}$`)
	// quotedValue runs to the end of a message that librdkafka has cut short.
	quotedValue = regexp.MustCompile(`(?s) value ".*"( for )| value ".*`)
	// notAnAddress finds a user part, another setting, or a port that is no number.
	notAnAddress = regexp.MustCompile(`[@=]|(^|[\s,/])[\w.-]+:[^\d\s,:/][^\s,:]*($|[\s,])`)
)

// refusal words librdkafka's refusal of a setting without the value, which could
// have run together with a secret even where the key holds none.
func refusal(key, why string, unknown bool) error {
	switch {
	case unknown && !keyLike.MatchString(key):
		return fmt.Errorf("cfg: %w, and the key is not shown as it could hold a secret", errUnknownKey)
	case unknown:
		return fmt.Errorf("cfg %s: %w", key, errUnknownKey)
	case secretKey.MatchString(key):
		return fmt.Errorf("cfg %s: librdkafka refuses the value", key)
	default:
		return fmt.Errorf("cfg %s: %s", key, quotedValue.ReplaceAllString(why, " value$1"))
	}
}

// withoutSecrets cuts a message of librdkafka's where it starts to quote a PEM
// or a URL's user part, as it does one that was given for a file's name.
func (s settings) withoutSecrets(text string) string {
	const enough = 16 // of a value to know it by, since the message may be cut short
	for _, value := range s {
		if strings.Contains(value, "-----BEGIN") || option.UserPart(value) != "" {
			if before, _, quoted := strings.Cut(text, value[:min(len(value), enough)]); quoted {
				text = before + "***"
			}
		}
	}
	return text
}

// checkBrokers refuses what is no list of addresses, since errors and listings show the list.
func checkBrokers(key, list string) error {
	if notAnAddress.MatchString(list) {
		return fmt.Errorf("cfg %s: want host:port addresses with commas between; a login goes in sasl.username and sasl.password", key)
	}
	return nil
}
