package e2e

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func nestedLists(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// post creates an object from JSON that may be too deep for a client to decode.
func post(cluster *devfleet.Cluster, groupVersion, resource, kind, metadata, spec string) error {
	server, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	Expect(err).NotTo(HaveOccurred())
	body := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":"deep"%s},"spec":%s}`, groupVersion, kind, metadata, spec)
	return server.RESTClient().Post().AbsPath("/apis", groupVersion, "namespaces", namespace, resource).Body(body).Do(ctx).Error()
}

var _ = Describe("An object that would break a list or a watch", func() {
	const kruise, ours = "agents.kruise.io/v1alpha1", "seedbed.dev/v1alpha1"
	deepTemplate := func(levels int) string { return `{"template":{"x":` + nestedLists(levels-1) + `}}` }

	It("is refused by the hub's API server, which names the limit", func() {
		deepFields := `,"managedFields":[{"manager":"m","operation":"Update","apiVersion":"` + ours + `","fieldsType":"FieldsV1","fieldsV1":` + strings.Repeat(`{"f:a":`, 40) + `{}` + strings.Repeat("}", 40) + `}]`
		deepPolicy := `{"applications":[{"name":"a","components":[{"name":"c","imageInfo":{"image":"i"},"network":{"microservice":{"endpoints":[{"policies":{"cors":{"x":` + nestedLists(20) + `}}}]}}}]}]}`
		for _, refused := range []struct{ groupVersion, resource, kind, metadata, spec, limit string }{
			{kruise, "sandboxes", "Sandbox", "", deepTemplate(21), "20 levels"},
			{kruise, "sandboxes", "Sandbox", "", `{"template":{"x":[` + strings.Repeat("1,", 10_000) + `1]}}`, "10,000 entries"},
			{kruise, "sandboxtemplates", "SandboxTemplate", "", deepTemplate(21), "20 levels"},
			{kruise, "sandboxsets", "SandboxSet", "", `{"replicas":0,"template":{},"volumeClaimTemplates":[{"x":` + nestedLists(20) + `}]}`, "20 levels"},
			{"core.erda.cloud/v1beta1", "erdas", "Erda", "", deepPolicy, "20 levels"},
			{ours, "placementpolicies", "PlacementPolicy", deepFields, `{}`, "32 levels"},
			{ours, "fleetquotas", "FleetQuota", "", `{"hard":{"cpu":"1e1.5"}}`, "must be a quantity"},
			{ours, "fleetquotas", "FleetQuota", "", `{"hard":{"cpu":"1e-999"}}`, "two digits"},
		} {
			Expect(post(hub, refused.groupVersion, refused.resource, refused.kind, refused.metadata, refused.spec)).To(MatchError(ContainSubstring(refused.limit)), refused.kind)
		}

		By("accepting an object at the limit, and one with many times the usual number of values")
		Expect(post(hub, kruise, "sandboxes", "Sandbox", "", deepTemplate(20))).To(Succeed())
		variables := strings.Repeat(`{"name":"A","value":"b"},`, 2_000)
		Expect(post(hub, kruise, "sandboxtemplates", "SandboxTemplate", "", `{"template":{"spec":{"containers":[{"env":[`+variables+`{}]}]}}}`)).To(Succeed())
	})

	// An API server of Kubernetes 1.30 fails to list such an object itself.
	It("breaks no controller if it is stored anyway, on the hub or on a spoke", disruptive, Label("recent"), func() {
		adoptNamespace(near)
		// The policy exempts the hub's own ServiceAccount. So an object created as that account simulates one that is older than the
		// policy.
		const hubAccount = "system:serviceaccount:" + seedbed.SystemNamespace + ":seedbed-hub"
		asHub := &devfleet.Cluster{Config: rest.CopyConfig(hub.Config)}
		asHub.Config.Impersonate = rest.ImpersonationConfig{UserName: hubAccount, Groups: []string{"system:masters"}}
		copyLabels := fmt.Sprintf(`,"labels":{%q:%q,%q:"default"}`, seedbed.FleetLabel, awaitOn(hub, theFleet()).Spec.ID, seedbed.DatacenterLabel)
		Expect(post(asHub, kruise, "sandboxes", "Sandbox", "", deepTemplate(9998))).To(Succeed())
		DeferCleanup(func() { remove(hub, newSandbox("deep")) })
		Expect(post(near, kruise, "sandboxes", "Sandbox", copyLabels, deepTemplate(9998))).To(Succeed())
		DeferCleanup(func() { remove(near, newSandbox("deep")) })

		restart(hub)
		restart(near)
		run("good", on(near))
		Eventually(cli).WithArguments("status", "-n", namespace).Should(MatchRegexp(`deep .*limit of 20 levels`))
		harness.Success(cli("backup", filepath.Join(GinkgoT().TempDir(), "backup")))
	})
})
