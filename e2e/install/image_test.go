package install

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// No cluster of the tests has a certificate from a public authority, so no spec would notice that the roots are missing.
func TestTheImagesProgramHasRootCertificates(t *testing.T) {
	packages, err := harness.Run(t.Context(), "go", "list", "-tags", "image", "-deps", "../../cmd/seedbed")
	NewWithT(t).Expect(strings.Fields(packages), err).To(ContainElement("golang.org/x/crypto/x509roots/fallback"))
}
