package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// observation is what the OS and the side itself said of one run.
//
// A side prints marks, and after each waits for a line on its input: "host"
// before it loads the library (if its own memory is worth subtracting), then
// "start" and "stop" around the timed span. It reports as lines of "name number".
type observation struct {
	pid                  int
	started              time.Time
	span, cpu            time.Duration
	hostBytes, peakBytes int64
	reported             map[string]int64
	profiler             *exec.Cmd
}

// child returns a command that cannot outlive the harness.
func child(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func observe(ctx context.Context, command []string, t *trial, during string) (*observation, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	o := &observation{reported: map[string]int64{}}
	cmd := child(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "QKAFKA_LIB=build/libqkafka.so")
	for key, value := range t.env {
		cmd.Env = append(cmd.Env, fmt.Sprint("BENCH_", key, "=", value))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return o, err
	}
	o.pid = cmd.Process.Pid
	err := o.follow(out, in, map[string]func() error{
		"host":  func() (err error) { o.hostBytes, err = o.memory("VmRSS"); return err },
		"start": func() error { return o.start(ctx, t, during) },
		"stop":  o.stop,
	})
	if err != nil {
		cancel()
	}
	if err = errors.Join(err, cmd.Wait()); err == nil && o.span == 0 {
		err = errors.New("ended before its stop mark")
	}
	return o, err
}

func (o *observation) follow(out io.Reader, in io.Writer, marks map[string]func() error) error {
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if measure := marks[name]; measure != nil {
			if err := measure(); err != nil {
				return err
			}
			if _, err := fmt.Fprintln(in, "go"); err != nil {
				return err
			}
		} else if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			o.reported[name] = value
		} else {
			fmt.Fprintln(os.Stderr, lines.Text())
		}
	}
	return lines.Err()
}

func (o *observation) start(ctx context.Context, t *trial, during string) (err error) {
	if during != "" {
		const timeToAttach = time.Second
		o.profiler = child(ctx, "sh", "-c", "exec "+during)
		o.profiler.Env, o.profiler.Stdout = append(os.Environ(), fmt.Sprint("PID=", o.pid)), os.Stderr
		if err := o.profiler.Start(); err != nil {
			return err
		}
		time.Sleep(timeToAttach)
	}
	time.Sleep(t.stall)
	o.cpu, err = o.cpuTime()
	o.started = time.Now()
	if err != nil || t.open == nil {
		return err
	}
	return t.open()
}

func (o *observation) stop() error {
	o.span = time.Since(o.started)
	cpu, cpuErr := o.cpuTime()
	peak, peakErr := o.memory("VmHWM")
	o.cpu, o.peakBytes = cpu-o.cpu, peak
	if o.profiler != nil {
		_ = o.profiler.Process.Signal(os.Interrupt)
		_ = o.profiler.Wait()
	}
	return errors.Join(cpuErr, peakErr)
}

// cpuTime is user and system time over all threads. The clock is the one that
// clock_getcpuclockid names, since /proc counts only in hundredths of a second.
func (o *observation) cpuTime() (time.Duration, error) {
	const scheduled = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^o.pid<<3|scheduled), &used)
	return time.Duration(used.Nano()), err
}

func (o *observation) memory(field string) (int64, error) {
	return procBytes(fmt.Sprintf("/proc/%d/status", o.pid), field)
}

func procBytes(path, field string) (int64, error) {
	kilobytes, err := strconv.ParseInt(strings.TrimSuffix(procField(path, field), " kB"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no %s", path, field)
	}
	return kilobytes << 10, nil
}

// procField returns what follows "field:" in a file, or "".
func procField(path, field string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == field {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
