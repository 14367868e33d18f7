package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// No token can last less than ten minutes. So each fleet starts by giving such a token to a spoke that few specs break, and the
// spec that waits for its renewal runs last.
var (
	shortLived  *devfleet.Cluster
	firstExpiry time.Time
)

func shortenCredential(spoke *devfleet.Cluster) {
	harness.Success(join(spoke.Name, spoke, "--credential-ttl", "10m"))
	shortLived, firstExpiry = spoke, awaitHealthy(spoke).Status.Credential.Expires.Time
}

var _ = Describe("A short-lived credential", disruptive, Label("local"), priorityLast, func() {
	It("is renewed once half its life has passed, and not before", func() {
		Eventually(fetch(hub, seedOf(shortLived)), 6*time.Minute, time.Second).
			Should(HaveField("Status.Credential.Expires.Time", BeTemporally(">=", firstExpiry.Add(5*time.Minute))))
		run("box", on(shortLived))

		writes, err := hub.Writes()
		Expect(err).NotTo(HaveOccurred())
		Expect(writes).NotTo(ContainElement(And(
			HaveField("User", accountPrefix+"seedbed-hub"), HaveField("Name", secretOf(shortLived.Name).Name),
			HaveField("Time", BeTemporally("<", firstExpiry.Add(-5*time.Minute))))))
	})
})
