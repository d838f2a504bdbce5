package cluster

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

//go:embed pom.xml
var pom []byte

const copyJars = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

// quickStart trades peak speed for a start in seconds on a small machine.
var quickStart = []string{
	"-Xms256m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-PrintWarnings",
	"-Djava.net.preferIPv4Stack=true",
	"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
}

// jars returns the folder of Kafka's jars, which Maven fills the first time.
var jars = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, fmt.Sprintf("qkafka-jars-%.8x", sha256.Sum256(pom)))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	return folder, fetchJars(folder)
})

// fetchJars makes the folder appear whole, since another process may be looking.
func fetchJars(folder string) error {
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
	maven := exec.Command("mvn", "--batch-mode", "--quiet", copyJars, "-DoutputDirectory=jars")
	maven.Dir = work
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("getting Kafka, which takes Java 17 and Maven: %w\n%s", err, output)
	}
	if err := os.Rename(filepath.Join(work, "jars"), folder); !os.IsExist(err) {
		return err
	}
	return nil
}

// Java returns a command that runs one of Kafka's classes. The arguments are
// any JVM options, the class, then its own. Start it with Launch.
func Java(arguments ...string) (*exec.Cmd, error) {
	folder, err := jars()
	if err != nil {
		return nil, err
	}
	return exec.Command("java", slices.Concat(quickStart, []string{"-cp", filepath.Join(folder, "*")}, arguments)...), nil
}

// Process is a child that cannot outlive this program.
type Process struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error // set before ended closes
}

// Launch starts a command.
func Launch(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p := &Process{cmd: cmd, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The death signal follows the thread that forked, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
		close(p.ended)
	}()
	return p, <-started
}

// Wait returns once the process has ended.
func (p *Process) Wait() error {
	<-p.ended
	return p.err
}

// End sends a signal, and returns once the process has ended.
func (p *Process) End(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.ended
}

func (p *Process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}
