package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const (
	sourceFolder = "tests/bench/"
	outputFolder = "build/bench/"
)

var errNoQ = errors.New("no q found by $Q or PATH")

// A host returns the command of a program, which it builds on first use.
type host func() ([]string, error)

var (
	oursC = built("ours", func(out string) error {
		return compileC(out, "c/ours.c", "-Ibuild", "-lqkafka")
	})
	bareC = built("bare", func(out string) error {
		module, err := output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/confluentinc/confluent-kafka-go/v2")
		if err != nil {
			return err
		}
		return compileC(out, "c/bare.c", "-isystem", filepath.Join(module, "kafka/librdkafka_vendor"), "-lqkafka-rdkafka")
	})
	goClients = built("goclients", func(out string) error {
		_, err := output("go", "build", "-o", out, "./"+sourceFolder+"goclients")
		return err
	})
)

func oursQ() ([]string, error) {
	q, err := exec.LookPath(cmp.Or(os.Getenv("Q"), "q"))
	if err != nil {
		return nil, errNoQ
	}
	return []string{q, sourceFolder + "q/ours.q"}, nil
}

func built(name string, build func(out string) error) host {
	return sync.OnceValues(func() ([]string, error) {
		if err := os.MkdirAll(outputFolder, 0o755); err != nil {
			return nil, err
		}
		return []string{outputFolder + name}, build(outputFolder + name)
	})
}

func compileC(out, source string, flags ...string) error {
	args := []string{"-O2", "-g", "-Wall", "-Wextra", "-Werror", "-o", out, sourceFolder + source,
		sourceFolder + "c/side.c", "-Lbuild", "-Wl,-rpath,$ORIGIN/.."}
	_, err := output(cmp.Or(os.Getenv("CC"), "gcc"), append(args, flags...)...)
	return err
}

func output(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}
