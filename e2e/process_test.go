package e2e

import (
	"io"
	"net"
	"net/http"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func seedletLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-seedlet"}}
}

func hubLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-hub"}}
}

func freeAddress() string {
	GinkgoHelper()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(listener.Close()).To(Succeed())
	return listener.Addr().String()
}

func get(url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

var _ = Describe("The hub process", disruptive, Label("local"), func() {
	It("stands by, takes over from a dead leader, serves its endpoints, and shuts down cleanly", func() {
		sandbox := run("box")
		health, metrics := freeAddress(), freeAddress()
		standby, err := gexec.Start(exec.CommandContext(ctx, binary, "hub", "--kubeconfig", hub.Kubeconfig, "--leader-elect-id", "standby",
			"--health-probe-bind-address", health, "--metrics-bind-address", metrics), io.Discard, io.Discard)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(standby.Kill)
		Eventually(get).WithArguments("http://" + health + "/readyz").Should(HaveHTTPStatus(http.StatusOK))
		Eventually(get).WithArguments("http://" + health + "/healthz").Should(HaveHTTPStatus(http.StatusOK))
		Consistently(fetch(hub, hubLease())).Should(HaveField("Spec.HolderIdentity", HaveValue(Not(Equal("standby")))))

		kill(hub)
		run("next")
		Expect(fetch(hub, hubLease())()).To(HaveField("Spec.HolderIdentity", HaveValue(Equal("standby"))))
		Expect(fetch(hub, sandbox)()).To(HaveField("ResourceVersion", sandbox.ResourceVersion))
		Eventually(get).WithArguments("http://" + metrics + "/metrics").Should(HaveHTTPBody(ContainSubstring(`controller="sandbox-dispatch"`)))

		By("stopping on SIGTERM, though a spoke hangs, and giving up the Lease")
		cut(far)
		Eventually(standby.Terminate()).Should(gexec.Exit(0))
		Expect(fetch(hub, hubLease())()).To(HaveField("Spec.HolderIdentity", HaveValue(BeEmpty())))
	})

	It("recreates a deleted Fleet with the same id", func() {
		before := awaitOn(hub, theFleet())
		Expect(hub.Client.Delete(ctx, before)).To(Succeed())
		awaitOn(hub, theFleet(), HaveField("UID", Not(Equal(before.UID))), HaveField("Spec.ID", before.Spec.ID), HaveField("Status.HubVersion", before.Status.HubVersion))
	})

	It("does not start on another fleet's hub, or on a cluster that is not a hub", func() {
		output, err := harness.Run(ctx, binary, "hub", "--kubeconfig", hub.Kubeconfig, "--fleet-id", "mine")
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring(`not "mine"`))

		output, err = harness.Run(ctx, binary, "hub", "--kubeconfig", near.Kubeconfig)
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("CRDs are not installed"))
	})
})
