package qsession

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a pseudo-terminal. q runs its event loop,
// and takes Ctrl-C, only when it reads from one.
func openTerminal() (keyboard, device *os.File, err error) {
	if keyboard, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	fd := int(keyboard.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		device, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		_ = keyboard.Close()
	}
	return keyboard, device, err
}

// transcript collects a stream that is read while q writes it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// firstPrompt discards a stream, and is closed at the first prompt in it.
type firstPrompt chan struct{}

func (f firstPrompt) Write(p []byte) (int, error) {
	select {
	case <-f:
	default:
		if strings.Contains(string(p), "q)") {
			close(f)
		}
	}
	return len(p), nil
}
