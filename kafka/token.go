package kafka

// #include <stdlib.h>
// #include "librdkafka.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/qkafka/qkafka/internal/token"
)

// keyTokenFile is our key for a file that holds an OAUTHBEARER token.
const keyTokenFile = "qkafka.token.file"

var errNoTokens = errors.New("cfg sasl.mechanism: OAUTHBEARER has no source of tokens; set " + keyTokenFile +
	", or sasl.oauthbearer.method=oidc with sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")

// readTokenSource finds where OAUTHBEARER's tokens come from. path is that of the token file, or "".
func (c *Config) readTokenSource(path string) (err error) {
	const protocol, mechanism, method, unsecured = "security.protocol", "sasl.mechanisms", "sasl.oauthbearer.method", "enable.sasl.oauthbearer.unsecure.jwt"
	values := c.ConsumerValues(protocol, mechanism, method, unsecured)
	needed := strings.HasPrefix(values[protocol], "sasl") && values[mechanism] == "OAUTHBEARER"
	builtIn := values[method] == "oidc" || values[unsecured] == "true"
	switch _, wellFormed := c.TokenExtensions(); {
	case path == "":
		c.lacksTokens = needed && !builtIn
	case !needed:
		err = fmt.Errorf("cfg %s: needs sasl.mechanism=OAUTHBEARER, and security.protocol=sasl_ssl or sasl_plaintext", keyTokenFile)
	case builtIn:
		err = fmt.Errorf("cfg %s: cannot go with %s=oidc or %s", keyTokenFile, method, unsecured)
	case !wellFormed:
		err = errors.New("cfg sasl.oauthbearer.extensions: want name=value pairs with commas between")
	default:
		c.TokenFile, err = token.OpenFile(keyTokenFile, path)
	}
	return err
}

// TokenExtensions returns sasl.oauthbearer.extensions, and whether they are well formed.
func (c *Config) TokenExtensions() (extensions map[string]string, ok bool) {
	extensions = map[string]string{}
	for pair := range strings.SplitSeq(c.user["sasl.oauthbearer.extensions"], ",") {
		name, value, found := strings.Cut(strings.TrimSpace(pair), "=")
		if found {
			extensions[name] = value
		} else if name != "" {
			return nil, false
		}
	}
	return extensions, true
}

// supplyTokens keeps a client's token that of the token file, if cfg has one.
// stop must be called before the client is destroyed.
func (c *Config) supplyTokens(client *C.rd_kafka_t) (stop func()) {
	if c.TokenFile == nil {
		return func() {}
	}
	c.setToken(client)
	ctx, cancel := context.WithCancel(context.Background())
	var supplier sync.WaitGroup
	supplier.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
				Guard(nil, func() { c.setToken(client) })
			}
		}
	})
	return func() {
		cancel()
		supplier.Wait()
	}
}

func (c *Config) setToken(client *C.rd_kafka_t) {
	var texts []*C.char
	text := func(s string) *C.char {
		texts = append(texts, C.CString(s))
		return texts[len(texts)-1]
	}
	defer func() {
		for _, t := range texts {
			C.free(unsafe.Pointer(t))
		}
	}()
	value, err := c.TokenFile.Token(context.Background())
	if err != nil {
		C.rd_kafka_oauthbearer_set_token_failure(client, text(err.Error()))
		return
	}
	extensions, _ := c.TokenExtensions()
	var pairs []*C.char
	for name, value := range extensions {
		pairs = append(pairs, text(name), text(value))
	}
	// The broker says when to log in again, so this expiry need only outlast the next call.
	expires := C.int64_t(time.Now().Add(time.Hour).UnixMilli())
	var why errorText // not shown, as it may quote a value
	if C.rd_kafka_oauthbearer_set_token(client, text(value), expires, text("qkafka"), unsafe.SliceData(pairs), C.size_t(len(pairs)), &why[0], C.size_t(len(why))) != 0 {
		C.rd_kafka_oauthbearer_set_token_failure(client, text("librdkafka refuses sasl.oauthbearer.extensions"))
	}
}
