package credential

import (
	"encoding/base64"
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzParseJoinToken checks that an accepted token has the same bearer token after it is encoded and parsed again.
func FuzzParseJoinToken(f *testing.F) {
	f.Add([]byte(`{"seed":"east","bearer":"b","expires":"2030-01-01T00:00:00Z","hub":{"ca":"AA=="}}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if token, err := ParseJoinToken(tokenPrefix + base64.RawURLEncoding.EncodeToString(payload)); err == nil {
			NewWithT(t).Expect(ParseJoinToken(token.Encode())).To(HaveField("Bearer", token.Bearer))
		}
	})
}
