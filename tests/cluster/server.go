package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Server is one running program that listens on one port.
type Server struct {
	// URL is what its clients are given.
	URL        string
	port       int
	folder     string
	process    *Process
	stopSignal syscall.Signal
}

// startServer has prepare set the URL and give the command, and returns once the server is ready.
func startServer(name string, prepare func(*Server) (*exec.Cmd, error), ready func(*Server) bool) (*Server, error) {
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer free.Close()
	s := &Server{port: free.Addr().(*net.TCPAddr).Port, stopSignal: syscall.SIGKILL}
	s.folder, err = os.MkdirTemp("", "qkafka-"+name+"-")
	if err != nil {
		return nil, err
	}
	command, err := prepare(s)
	if err == nil {
		free.Close()
		command.Dir = s.folder
		s.process, err = launchLogged(command, s.path("log"))
	}
	if err == nil {
		err = s.process.await(func() bool { return ready(s) })
	}
	if err != nil {
		defer s.Close()
		return nil, explain(err, name, s.path("log"))
	}
	return s, nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	if s.process != nil && s.process.running() {
		s.process.End(s.stopSignal)
	}
	os.RemoveAll(s.folder)
}

func (s *Server) path(name string) string { return filepath.Join(s.folder, name) }

// answers returns a test of whether a GET of a path under the URL succeeds.
func answers(path string) func(*Server) bool {
	client := http.Client{Timeout: 10 * time.Second}
	return func(s *Server) bool {
		response, err := client.Get(s.URL + path)
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
}

func launchLogged(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	return Launch(command)
}

func (p *Process) await(serves func() bool) error {
	for deadline := time.Now().Add(startLimit); !serves(); time.Sleep(glance) {
		if !p.running() {
			return errors.New("ended before it served")
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("not serving after %v", startLimit)
		}
	}
	return nil
}

// explain adds a server's name and the end of its log to an error.
func explain(err error, name, logPath string) error {
	if err == nil {
		return nil
	}
	const tail = 6000
	log, _ := os.ReadFile(logPath)
	return fmt.Errorf("%s: %w\n%s", name, err, log[max(len(log)-tail, 0):])
}
