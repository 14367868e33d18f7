package install

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func clusterWith(objects ...client.Object) client.WithWatch {
	return fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(objects...).Build()
}

func TestARolloutSaysWhyItWaits(t *testing.T) {
	const waiting = "seedbed-hub to run seedbed:v1"
	for name, c := range map[string]struct{ deployment, pod, want string }{
		"complete":       {`{observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`, `{}`, ""},
		"not yet seen":   {`{observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`, `{}`, waiting},
		"an old Pod":     {`{observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}`, `{}`, waiting},
		"over its quota": {`{conditions: [{type: ReplicaFailure, message: exceeded quota}]}`, `{}`, waiting + ": exceeded quota"},
		"unschedulable":  {`{}`, `{conditions: [{reason: Unschedulable, message: no nodes}]}`, waiting + ": no nodes"},
		"no image": {`{}`, `{containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}`,
			waiting + ": the image cannot be pulled; load or push it, and name it with --image"},
		"crashing": {`{}`, `{containerStatuses: [{lastState: {terminated: {message: "starting\nerror: bad flag\n"}}}]}`, waiting + ": it exited with: error: bad flag"},
	} {
		deployment := sandboxtest.Decode[appsv1.Deployment](`{metadata: {name: seedbed-hub, generation: 2}, spec: {replicas: 1, template: {spec: {containers: [{image: "seedbed:v1"}]}}}, status: ` + c.deployment + `}`)
		pod := sandboxtest.Decode[corev1.Pod](`{metadata: {name: hub}, status: ` + c.pod + `}`)
		pod.Labels, deployment.Spec.Selector = Hub.Labels(), &metav1.LabelSelector{MatchLabels: Hub.Labels()}
		NewWithT(t).Expect(Awaited(t.Context(), clusterWith(pod), deployment)).To(Equal(c.want), name)
	}
}

func TestTheGatewayWorksOnlyIfItIsAvailableAndHasACertificate(t *testing.T) {
	g := NewWithT(t)
	g.Expect(GatewayProblem(t.Context(), clusterWith())).To(BeEmpty(), "a gateway that is turned off has no problem")
	for document, want := range map[string]OmegaMatcher{
		`{spec: {caBundle: Q0E=}, status: {conditions: [{type: Available, status: "True"}]}}`:                    BeEmpty(),
		`{spec: {caBundle: Q0E=}, status: {conditions: [{type: Available, status: "False", message: timeout}]}}`: Equal("timeout"),
		`{spec: {caBundle: Q0E=}}`:                                    ContainSubstring("not checked"),
		`{status: {conditions: [{type: Available, status: "True"}]}}`: ContainSubstring("certificate"),
	} {
		service := sandboxtest.Decode[apiregistrationv1.APIService](document)
		service.Name = seedbed.GatewayAPIService
		g.Expect(GatewayProblem(t.Context(), clusterWith(service))).To(want, document)
	}
}
