package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// PostgresURL names the variable that holds the URL of a PostgreSQL superuser's database.
const PostgresURL = "QKAFKA_TEST_POSTGRES"

// PostgresCommand returns a command that runs one of PostgreSQL's programs, most of which Debian keeps off PATH.
func PostgresCommand(program string, arguments ...string) *exec.Cmd {
	if versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(versions) > 0 {
		program = versions[len(versions)-1]
	}
	return exec.Command(program, arguments...)
}

// StartPostgres runs an empty PostgreSQL that allows logical replication.
func StartPostgres() (*Server, error) {
	return startServer("postgres", func(s *Server) (*exec.Cmd, error) {
		owner, err := giveToUnprivileged(s.folder)
		if err != nil {
			return nil, err
		}
		// A superuser can run programs, so other users of the machine must not get in.
		password := rand.Text()
		if err := os.WriteFile(s.path("password"), []byte(password), 0o644); err != nil {
			return nil, err
		}
		initdb := PostgresCommand("initdb", "--no-sync", "--username=postgres", "--auth=scram-sha-256",
			"--pwfile="+s.path("password"), "--encoding=UTF8", "--locale=C", s.path("data"))
		initdb.Dir, initdb.SysProcAttr = s.folder, &syscall.SysProcAttr{Credential: owner}
		if output, err := initdb.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("initdb, of Debian's package postgresql: %w\n%s", err, output)
		}
		s.URL = fmt.Sprintf("postgresql://postgres:%s@127.0.0.1:%d/postgres", password, s.port)
		s.stopSignal = syscall.SIGQUIT // which, unlike SIGKILL, ends its children and frees its shared memory
		postgres := PostgresCommand("postgres", "-D", s.path("data"), "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "",
			"--fsync=off", "--wal_level=logical", "--max_wal_senders=32", "--max_replication_slots=32", "--timezone=UTC")
		postgres.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return postgres, nil
	}, func(s *Server) bool {
		return PostgresCommand("pg_isready", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-U", "postgres").Run() == nil
	})
}

// giveToUnprivileged hands a folder to the user nobody if we are root, since
// PostgreSQL refuses to run as root. It returns whom to run as: nil for ourselves.
func giveToUnprivileged(folder string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(folder, uid, gid)
}
