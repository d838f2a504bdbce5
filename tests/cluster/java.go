package cluster

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
)

// quickStart trades peak speed for a start in seconds on a small machine.
var quickStart = []string{
	"-Xms256m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-PrintWarnings",
	"-Djava.net.preferIPv4Stack=true",
	"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
}

// Java returns a command that runs one of Kafka's classes. The arguments are
// any JVM options, the class, then its own. Start it with Launch.
func Java(arguments ...string) (*exec.Cmd, error) {
	folder, err := kafkaJars()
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
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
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
