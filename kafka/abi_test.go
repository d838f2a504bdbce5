package kafka

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/qkafka/qkafka/table"
)

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.Output()
	require.NoError(t, err, complaints.String())
	return strings.TrimSpace(string(out))
}

// requireCompiles compiles claims after the real header and then ours, where a
// function that we declare differently is an error.
func requireCompiles(t *testing.T, claims string) {
	t.Helper()
	module := output(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/confluentinc/confluent-kafka-go/v2"))
	compiler := strings.Fields(output(t, exec.Command("go", "env", "CC")))
	command := exec.Command(compiler[0], append(compiler[1:], "-fsyntax-only", "-include", "stddef.h",
		"-include", filepath.Join(module, "kafka", "librdkafka_vendor", "rdkafka.h"), "-include", "loops.h", "-x", "c", "-")...)
	command.Stdin = strings.NewReader(claims)
	output(t, command)
}

func claim(format string, args ...any) string {
	return fmt.Sprintf("_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
}

// declared returns the first group of each match in our header.
func declared(t *testing.T, pattern string) (found []string) {
	t.Helper()
	header, err := os.ReadFile("librdkafka.h")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(header), -1) {
		found = append(found, match[1])
	}
	require.NotEmpty(t, found, pattern)
	return found
}

func TestDeclarationsAgreeWithLibrdkafka(t *testing.T) {
	claims := ""
	for _, name := range declared(t, `RK_(\w+) =`) {
		claims += claim("(int)RK_%s == (int)RD_KAFKA_%[1]s", name)
	}
	for _, name := range strings.Split(declared(t, `typedef int ([^;]+);`)[0], ",") {
		claims += claim("sizeof(%s) == sizeof(int)", name)
	}
	for _, name := range declared(t, `(?m)^\} (\w+);`) {
		fields := declared(t, `typedef struct \{([^}]+)\} `+name+`;`)[0]
		claims += "typedef struct {" + fields + "} our_" + name + ";\n"
		claims += claim("sizeof(our_%s) == sizeof(%[1]s)", name)
		for _, field := range regexp.MustCompile(`(\w+);`).FindAllStringSubmatch(fields, -1) {
			claims += claim("offsetof(our_%s, %s) == offsetof(%[1]s, %[2]s)", name, field[1])
			claims += claim("sizeof((our_%s){0}.%s) == sizeof((%[1]s){0}.%[2]s)", name, field[1])
		}
	}
	requireCompiles(t, claims)
}

func TestARecordIsLaidOutAsAMessage(t *testing.T) {
	message := reflect.TypeFor[table.Message]()
	claims := claim("sizeof(rk_record) == %d", message.Size())
	for _, field := range reflect.VisibleFields(message) {
		name := strings.ToLower(strings.Replace(field.Name, "Len", "_len", 1))
		claims += claim("offsetof(rk_record, %s) == %d && sizeof((rk_record){0}.%[1]s) == %[3]d", name, field.Offset, field.Type.Size())
	}
	requireCompiles(t, claims)
}

func TestHandleOfFindsTheClient(t *testing.T) {
	client, err := confluent.NewConsumer(&confluent.ConfigMap{"group.id": "unused", "log_level": 0})
	require.NoError(t, err)
	defer client.Close()
	field := reflect.ValueOf(client).Elem().FieldByName("handle").FieldByName("rk")
	assert.Contains(t, field.Type().String(), "rd_kafka_s")
	assert.NotNil(t, handleOf(client))
}
