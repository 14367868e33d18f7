package e2e

import (
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("API priority", disruptive, Label("local"), func() {
	// levelOf names the priority level that serves the hub's read of a path.
	levelOf := func(g Gomega, path string) string {
		config := rest.CopyConfig(hub.Config)
		config.Impersonate.UserName = "system:serviceaccount:seedbed-system:seedbed-hub"
		asHub, err := rest.HTTPClientFor(config)
		g.Expect(err).NotTo(HaveOccurred())
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, nil)
		g.Expect(err).NotTo(HaveOccurred())
		response, err := asHub.Do(request)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(io.Copy(io.Discard, response.Body)).Error().NotTo(HaveOccurred())
		g.Expect(response.Body.Close()).To(Succeed())

		levels := &flowcontrolv1.PriorityLevelConfigurationList{}
		g.Expect(hub.Client.List(ctx, levels)).To(Succeed())
		for _, level := range levels.Items {
			if string(level.UID) == response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID) {
				return level.Name
			}
		}
		return ""
	}
	levels := func(g Gomega) []string {
		return []string{
			levelOf(g, "/apis/agents.kruise.io/v1alpha1/sandboxes"),
			levelOf(g, "/apis/coordination.k8s.io/v1/namespaces/seedbed-system/leases/seedbed-hub"),
		}
	}

	It("gives the hub its own priority level when asked, with a separate one for its Lease, and removes them again", func() {
		harness.Success(cli("install", "--set", "apiPriority.shares=100"))
		Eventually(levels).Should(HaveExactElements("seedbed-hub", "leader-election"))
		run("served")

		harness.Success(cli("install", "--set", "apiPriority.shares=0"))
		Eventually(levels).Should(HaveExactElements("workload-low", "workload-low"))
		Expect(hub.Client.Get(ctx, client.ObjectKey{Name: "seedbed-hub"}, &flowcontrolv1.PriorityLevelConfiguration{})).To(MatchError(ContainSubstring("not found")))
	})
})
