package destination

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeout bounds a call to kdb+ when Config.Timeout is zero.
const DefaultTimeout = 5 * time.Minute

// globalName excludes names such as `:file, which q would treat as a handle.
var globalName = regexp.MustCompile(`^\.?[a-zA-Z]\w*(\.\w+)*$`)

func newKdb(c Config) (Destination, error) {
	u, err := url.Parse(c.URL)
	if err != nil || !hasHostAndPort(u) || u.RawQuery != "" || u.Fragment != "" || !globalName.MatchString(strings.TrimPrefix(u.Path, "/")) {
		return nil, errors.New("the destination must be kdb://[user[:password]@]host:port/table, with punctuation in a password percent-encoded")
	}
	if c.Function != "" && !globalName.MatchString(c.Function) {
		return nil, errors.New("the function must be .u.upd, upsert or the name of one on the remote")
	}
	if c.Format != "" {
		return nil, errors.New("a format is for file:// destinations")
	}
	k := &kdb{table: u.Path[1:], configured: c.Function}
	k.endpoint = endpoint{address: u.Host, timeout: cmp.Or(c.Timeout, DefaultTimeout)}
	k.endpoint.credentials, err = credentials(u.User, c)
	if err != nil {
		return nil, err
	}
	k.endpoint.tls, err = tlsConfig(c)
	if err != nil {
		return nil, err
	}
	return k, nil
}

func hasHostAndPort(u *url.URL) bool {
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return err == nil && port > 0 && u.Hostname() != ""
}

func credentials(inURL *url.Userinfo, c Config) (string, error) {
	password, _ := inURL.Password()
	user, password := cmp.Or(inURL.Username(), c.User), cmp.Or(password, c.Password)
	switch {
	case strings.ContainsAny(user, ":\x00") || strings.Contains(password, "\x00"):
		return "", errors.New("q takes no colon in a user, and no NUL in a user or password")
	case password == "":
		return user, nil
	}
	return user + ":" + password, nil
}

func tlsConfig(c Config) (*tls.Config, error) {
	if !c.TLS && c.CAFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		certificates, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the destination's CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("the destination's CA file %s holds no PEM certificate", c.CAFile)
		}
	}
	return config, nil
}
