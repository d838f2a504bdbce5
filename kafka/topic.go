package kafka

import (
	"fmt"
	"strings"

	"github.com/qkafka/qkafka/internal/option"
)

func isForeignToTopics(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
}

// CheckTopic refuses a name that no broker would take.
func CheckTopic(name string) error {
	if name == "" || len(name) > 249 || name == "." || name == ".." || strings.ContainsFunc(name, isForeignToTopics) {
		return fmt.Errorf("%.60q is not a topic name: want 1 to 249 letters, digits, dots, dashes and underscores", option.Redacted(name))
	}
	return nil
}
