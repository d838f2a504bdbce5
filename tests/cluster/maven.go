package cluster

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

//go:embed poms
var poms embed.FS

const dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"

// Each of these returns a folder in the user's cache, which Maven fills the first time.
var (
	kafkaJars    = jarsOf("kafka", dependencyPlugin+":copy-dependencies", "-DoutputDirectory=target/jars")
	registryJars = jarsOf("registry", "dependency:unpack", "jar:jar", "quarkus:build")
	// A plugin must use the worker's copies of the excluded jars.
	debeziumJars = jarsOf("debezium", dependencyPlugin+":copy-dependencies", "-DoutputDirectory=target/jars",
		"-DexcludeGroupIds=org.apache.kafka,org.slf4j")
)

// mavenRuns keeps two runs from writing the same file of Maven's local repository.
var mavenRuns sync.Mutex

// jarsOf takes the name of a POM, and the arguments with which Maven fills target/jars from it.
func jarsOf(name string, arguments ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		pom, err := poms.ReadFile("poms/" + name + ".xml")
		if err != nil {
			return "", err
		}
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		folder := filepath.Join(cache, fmt.Sprintf("qkafka-jars-%.8x", sha256.Sum256(pom)))
		if _, err := os.Stat(folder); err == nil {
			return folder, nil
		}
		if err := fetchJars(folder, pom, arguments); err != nil {
			return "", fmt.Errorf("getting the jars of %s.xml, which takes Java 17 and Maven: %w", name, err)
		}
		return folder, nil
	})
}

// fetchJars makes the folder appear whole, since another process may be looking.
func fetchJars(folder string, pom []byte, arguments []string) error {
	mavenRuns.Lock()
	defer mavenRuns.Unlock()
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(folder), "qkafka-maven-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o644); err != nil {
		return err
	}
	maven := exec.Command("mvn", append([]string{"--batch-mode", "--quiet", "-Dmaven.artifact.threads=16"}, arguments...)...)
	maven.Dir = work
	maven.Env = append(os.Environ(), "MAVEN_OPTS=-XX:+UseSerialGC -XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.Rename(filepath.Join(work, "target", "jars"), folder); !os.IsExist(err) {
		return err
	}
	return nil
}
