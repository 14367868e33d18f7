package e2e

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// holdDeletion starts to delete a Sandbox on the hub. It returns once the API server has read the Sandbox's
// finalizers, and waits for an admission webhook. The webhook answers when finish is called.
func holdDeletion(sandbox *agents.Sandbox) (finish func()) {
	GinkgoHelper()
	var sawDryRun, holding atomic.Bool
	held, release := context.WithCancel(ctx)
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		if *request.DryRun {
			sawDryRun.Store(true)
		} else {
			holding.Store(true)
			<-held.Done()
		}
		return admission.Allowed("")
	})})
	DeferCleanup(server.Close)
	DeferCleanup(release)
	config := decode[admissionregistrationv1.ValidatingWebhookConfiguration](`{metadata: {name: ` + namespace + `}, webhooks: [{
		name: hold.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, failurePolicy: Ignore,
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + namespace + `}},
		rules: [{operations: [DELETE], apiGroups: [agents.kruise.io], apiVersions: [v1alpha1], resources: [sandboxes]}]}]}`)
	config.Webhooks[0].ClientConfig = admissionregistrationv1.WebhookClientConfig{
		URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	create(hub, config)
	Eventually(func() (bool, error) {
		err := hub.Client.Delete(ctx, sandbox.DeepCopy(), client.DryRunAll)
		return sawDryRun.Load(), err
	}).Should(BeTrue())

	outcome := make(chan error, 1)
	go func() { outcome <- hub.Client.Delete(ctx, sandbox.DeepCopy()) }()
	Eventually(holding.Load).Should(BeTrue())
	return func() {
		release()
		Eventually(outcome).Should(Receive(Succeed()))
	}
}

var _ = Describe("A Sandbox that is placed while the hub's API server is deleting it", disruptive, Label("local"), func() {
	deleteAcrossPlacement := func(sandbox *agents.Sandbox) {
		GinkgoHelper()
		finish := holdDeletion(await(sandbox, haveCondition("Placed", "False", "PolicyMissing")))
		create(hub, newPolicy("later", `{}`))
		await(sandbox, beRunning())
		finish()
		Expect(names(hub, &agents.SandboxList{})).To(BeEmpty())
	}
	awaitEmptySpoke := func() {
		GinkgoHelper()
		for _, list := range []client.ObjectList{&agents.SandboxList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}} {
			Eventually(names).WithArguments(near, list).Should(BeEmpty())
		}
	}

	It("leaves nothing on its spoke, although the deletion ignores the finalizer", func() {
		deleteAcrossPlacement(apply("box", on(near), withAnnotation(seedbed.PlacementAnnotation, "later")))
		awaitEmptySpoke()
	})

	It("leaves an orphan if it has run with a PVC, because the hub cannot tell this from etcd losing the object", func() {
		deleteAcrossPlacement(apply("box", on(near), withPVC, withAnnotation(seedbed.PlacementAnnotation, "later")))
		awaitOn(hub, seedOf(near), HaveField("Status.Orphans", int64(1)))
		Expect(names(near, &corev1.PersistentVolumeClaimList{})).To(HaveLen(1))
		harness.Success(cli("orphans", near.Name, namespace+"/box", "--delete"))
		awaitEmptySpoke()
	})
})
