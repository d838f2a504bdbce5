// Package token gets OAuth bearer tokens, from a file or an endpoint. Its errors show
// no token, secret, URL or file name, since one may have been given for another.
package token

import (
	"context"
	"encoding/base64"
	"strings"
	"time"

	"github.com/goccy/go-json"
)

// Source gives the token to use now. Any goroutine may call it.
type Source interface {
	Token(ctx context.Context) (string, error)
}

const mostBytes = 1 << 20

// expiryOf returns a JWT's exp claim, or zero for any other token.
func expiryOf(token string) time.Time {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	var claims struct{ Exp float64 }
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Exp), 0)
}

func isWellFormed(token string) bool {
	return token != "" && len(token) < mostBytes && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}
