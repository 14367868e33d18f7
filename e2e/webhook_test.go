package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// intercept puts every write to the spec's namespace, on one cluster, through a
// mutating webhook. It returns once the API server is calling it.
func intercept(cluster *devfleet.Cluster, handle admission.HandlerFunc) {
	GinkgoHelper()
	var called atomic.Bool
	var webhook http.Handler = &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		if *req.DryRun && req.Kind.Kind != "Pod" {
			called.Store(true)
			return admission.Allowed("")
		}
		return handle(ctx, req)
	})}
	server := httptest.NewTLSServer(webhook)
	DeferCleanup(server.Close)

	create(cluster, &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "spec.seedbed.test",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
				Rule: admissionregistrationv1.Rule{
					APIGroups: []string{"", "apps", "agents.kruise.io", "core.erda.cloud"}, APIVersions: []string{"*"}, Resources: []string{"*/*"},
				},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			// The webhook's server stops before the API server has noticed that the webhook is deleted.
			FailurePolicy:           new(admissionregistrationv1.Ignore),
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	Eventually(func() bool {
		_ = cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.DryRunAll)
		return called.Load()
	}).Should(BeTrue())
}

// mutate answers a webhook's request with a change to its object.
func mutate[T any](req admission.Request, change func(*T)) admission.Response {
	obj := new(T)
	if err := json.Unmarshal(req.Object.Raw, obj); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	change(obj)
	changed, err := json.Marshal(obj)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, changed)
}
