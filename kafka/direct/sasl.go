package direct

import (
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func (c cfg) mechanism() (mechanism sasl.Mechanism, untranslated string) {
	user, password := c.Given("sasl.username"), c.Given("sasl.password")
	switch c.values["sasl.mechanisms"] {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), ""
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), ""
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), ""
	case "OAUTHBEARER":
		return c.oauthBearer()
	default:
		return nil, "sasl.mechanisms"
	}
}
