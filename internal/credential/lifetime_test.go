package credential

import (
	"encoding/base64"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// FuzzLifetimeOf checks that no token from a spoke gives an expiry that a Seed's status cannot hold.
func FuzzLifetimeOf(f *testing.F) {
	f.Add([]byte(`{"iat":1,"exp":253402300799,"kubernetes.io":{"namespace":"a","serviceaccount":{"name":"b"}}}`))
	f.Fuzz(func(t *testing.T, claims []byte) {
		lifetime := LifetimeOf(&rest.Config{BearerToken: "h." + base64.RawURLEncoding.EncodeToString(claims) + ".s"})
		NewWithT(t).Expect(lifetime.Expires.UTC().MarshalJSON()).Error().NotTo(HaveOccurred())
	})
}
