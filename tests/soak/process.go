package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"github.com/qkafka/qkafka/kafka"
)

// process is a consumer, as the soak sees it from outside.
type process struct {
	command  *exec.Cmd
	input    io.Closer
	logPath  string
	killedAt moment
}

// startConsumer runs this program again, with its log and errors in files named from path.
func startConsumer(o orders, path string) (*process, error) {
	self, selfErr := os.Executable()
	encoded, encodeErr := json.Marshal(o)
	p := &process{command: exec.Command(self, "-consume", string(encoded)), logPath: path + ".log"}
	log, logErr := os.Create(p.logPath)
	complaints, complaintsErr := os.Create(path + ".err")
	input, inputErr := p.command.StdinPipe()
	if err := errors.Join(selfErr, encodeErr, logErr, complaintsErr, inputErr); err != nil {
		return nil, err
	}
	defer log.Close()
	defer complaints.Close()
	p.input, p.command.Stdout, p.command.Stderr = input, log, complaints
	// If the soak dies, a stalled consumer must wake to see its input end.
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGCONT}
	return p, p.command.Start()
}

func (p *process) kill() error {
	p.killedAt = now()
	_ = p.command.Process.Kill() // the state below tells if it had died already
	if _ = p.command.Wait(); p.command.ProcessState.Exited() {
		return fmt.Errorf("the consumer of %s had ended by itself", p.logPath)
	}
	return nil
}

// stallDuring keeps the process stopped until wait returns.
func (p *process) stallDuring(wait func() error) error {
	if err := p.command.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	err := wait()
	return errors.Join(err, p.command.Process.Signal(syscall.SIGCONT))
}

// close asks for a clean close, and waits for it.
func (p *process) close() error {
	_ = p.input.Close()
	overdue := time.AfterFunc(patience, func() { _ = p.command.Process.Kill() })
	defer overdue.Stop()
	if err := p.command.Wait(); err != nil {
		return fmt.Errorf("the consumer of %s did not close: %w", p.logPath, err)
	}
	return nil
}

// life reads the log of a process that has ended, and adds its notices to a count by code.
func (p *process) life(notices map[string]int) (life, error) {
	l := life{cutShort: p.killedAt, killed: p.killedAt != 0}
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return l, err
	}
	for line := range bytes.Lines(log) {
		if l.killed && !bytes.HasSuffix(line, []byte("\n")) {
			break // killed in mid-write, so its target never returned
		}
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return l, fmt.Errorf("%s: %w", p.logPath, err)
		}
		l.accepted = append(l.accepted, e.Accepted...)
		if e.CloseError != "" {
			l.cutShort = e.At
		}
		if n := e.Notice; n != nil {
			notices[n.Code]++
			switch n.Code {
			case kafka.CodeRebalance:
				l.warnings = append(l.warnings, mark{e.At, n.ID, n.Offset})
			case kafka.CodeGap:
				l.gaps = append(l.gaps, mark{e.At, n.ID, n.Offset})
			}
		}
	}
	return l, nil
}
