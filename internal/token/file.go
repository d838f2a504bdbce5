package token

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// File is a token that another program keeps fresh. It is read at every use,
// because an opaque token does not say when it expires.
type File struct {
	key, path string

	mu   sync.Mutex
	last string
}

// OpenFile checks that a file holds a token. key is the cfg key that names it.
func OpenFile(key, path string) (*File, error) {
	f := &File{key: key, path: path}
	_, err := f.Token(context.Background())
	return f, err
}

// Token returns the file's token, or the last one while the file is being replaced.
func (f *File) Token(context.Context) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	token, err := f.read()
	if err == nil {
		f.last = token
	}
	if expires := expiryOf(f.last); !expires.IsZero() && time.Now().After(expires) {
		return "", errors.Join(fmt.Errorf("cfg %s: the token expired at %s", f.key, expires.UTC().Format(time.RFC3339)), err)
	}
	if f.last == "" {
		return "", fmt.Errorf("cfg %s: %w", f.key, err)
	}
	return f.last, nil
}

func (f *File) read() (string, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("want a regular file")
	}
	var text []byte
	file, err := os.Open(f.path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, 2*mostBytes))
	}
	if err != nil {
		return "", fmt.Errorf("the file cannot be read: %w", errors.Unwrap(err))
	}
	token := strings.TrimSpace(string(text))
	if !isWellFormed(token) {
		return "", errors.New("want a file that holds one token and nothing else")
	}
	return token, nil
}
