package direct

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/qkafka/qkafka/internal/token"
)

const oauthPrefix = "sasl.oauthbearer."

// oauthBearer is asked for a token for each connection, and again before the broker's session ends.
func (c cfg) oauthBearer() (mechanism sasl.Mechanism, untranslated string) {
	source, untranslated := c.tokenSource()
	extensions, ok := c.TokenExtensions()
	if untranslated == "" && !ok {
		untranslated = oauthPrefix + "extensions"
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		text, err := source.Token(ctx)
		if err != nil {
			//nolint:staticcheck // librdkafka's own words
			return oauth.Auth{}, fmt.Errorf("Failed to acquire SASL OAUTHBEARER token: %w", err)
		}
		return oauth.Auth{Token: text, Extensions: extensions}, nil
	}), untranslated
}

func (c cfg) tokenSource() (source token.Source, untranslated string) {
	if c.TokenFile != nil {
		return c.TokenFile, ""
	}
	if c.values[oauthPrefix+"method"] != "oidc" {
		return nil, oauthPrefix + "method"
	}
	endpoint, err := url.Parse(c.Given(oauthPrefix + "token.endpoint.url"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, oauthPrefix + "token.endpoint.url"
	}
	trusted, untranslated := c.authorities("https.ca")
	if untranslated != "" {
		return nil, untranslated
	}
	return token.NewEndpoint(token.Credentials{
		URL: endpoint.String(), ID: c.Given(oauthPrefix + "client.id"), Secret: c.Given(oauthPrefix + "client.secret"),
		Scope: c.Given(oauthPrefix + "scope"), // unescaped, as librdkafka sends it
		TLS:   trusted.config(endpoint.Hostname(), true), Timeout: 30 * time.Second,
	}), ""
}
