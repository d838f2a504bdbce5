package cluster

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing/fstest"
)

// ConnectURL names the variable that holds the URL of Kafka Connect's REST API.
const ConnectURL = "QKAFKA_TEST_CONNECT"

// AvroConverter is the class of the worker's converter to Avro.
const AvroConverter = "io.apicurio.registry.utils.converter.AvroConverter"

// StartConnect runs a standalone Connect worker with no connectors. It has
// Debezium's connector for PostgreSQL, and Apicurio's converter to Avro.
func StartConnect(brokers string) (*Server, error) {
	return startServer("connect", func(s *Server) (*exec.Cmd, error) {
		plugin, err := debeziumJars()
		if err != nil {
			return nil, err
		}
		s.URL = fmt.Sprintf("http://127.0.0.1:%d", s.port)
		settings := propertiesText(map[string]string{
			"bootstrap.servers":            brokers,
			"listeners":                    s.URL,
			"key.converter":                "org.apache.kafka.connect.json.JsonConverter",
			"value.converter":              "org.apache.kafka.connect.json.JsonConverter",
			"offset.storage.file.filename": s.path("offsets"),
			"plugin.path":                  s.path("plugins"),
			// The default also scans every class of every jar, which is slow.
			"plugin.discovery": "service_load",
		})
		if err := os.WriteFile(s.path("worker.properties"), []byte(settings), 0o600); err != nil {
			return nil, err
		}
		if err := os.CopyFS(s.path("plugins/debezium"), os.DirFS(plugin)); err != nil {
			return nil, err
		}
		if err := declareAvroConverter(s.path("plugins/debezium/manifest.jar")); err != nil {
			return nil, err
		}
		return Java("org.apache.kafka.connect.cli.ConnectStandalone", s.path("worker.properties"))
	}, answers("/health"))
}

// declareAvroConverter writes a jar with the service manifest that the converter's own jar lacks.
func declareAvroConverter(path string) error {
	var jar bytes.Buffer
	files := zip.NewWriter(&jar)
	manifest := fstest.MapFS{"META-INF/services/org.apache.kafka.connect.storage.Converter": {Data: []byte(AvroConverter)}}
	if err := errors.Join(files.AddFS(manifest), files.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, jar.Bytes(), 0o600)
}
