package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// RegistryURL names the variable that holds the URL of a real schema registry.
const RegistryURL = "QKAFKA_TEST_REGISTRY"

// ConfluentAPI is the path at which Apicurio Registry speaks Confluent's API.
const ConfluentAPI = "/apis/ccompat/v6"

// StartRegistry runs Apicurio Registry, in memory. Its URL ends in ConfluentAPI.
func StartRegistry() (*Server, error) {
	return startServer("registry", func(s *Server) (*exec.Cmd, error) {
		jars, err := registryJars()
		if err != nil {
			return nil, err
		}
		s.URL = fmt.Sprintf("http://127.0.0.1:%d%s", s.port, ConfluentAPI)
		return exec.Command("java", slices.Concat(quickStart, []string{
			"-Dquarkus.http.host=127.0.0.1", fmt.Sprint("-Dquarkus.http.port=", s.port),
			"-Dquarkus.log.level=WARN", "-DREGISTRY_LOG_LEVEL=WARN",
			"-jar", filepath.Join(jars, "test-registry-1-runner.jar"),
		})...), nil
	}, answers("/subjects"))
}
