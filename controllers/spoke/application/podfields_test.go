package application

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// The tests' API servers keep every Pod field that an application can set, so this test uses a fake client.
func TestAnApplicationIsRefusedIfTheSpokeWouldDropAFieldOfItsPods(t *testing.T) {
	for _, drops := range []bool{false, true} {
		deployment := sandboxtest.Decode[appsv1.Deployment](`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {template: {spec: {securityContext: {supplementalGroupsPolicy: Strict}}}}}`)
		r := &Reconciler{client: fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
			Apply: func(context.Context, client.WithWatch, runtime.ApplyConfiguration, ...client.ApplyOption) error {
				return nil
			},
			Create: func(_ context.Context, _ client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
				if drops {
					obj.(*corev1.PodTemplate).Template.Spec.SecurityContext = nil
				}
				return nil
			},
		}).Build()}
		want := Succeed()
		if drops {
			want = MatchError(ContainSubstring("without its securityContext.supplementalGroupsPolicy"))
		}
		NewWithT(t).Expect(r.dryRun(t.Context(), &scope{Observation: rollout.Observation{Parts: rollout.Match([]*plan.Item{{Object: deployment}}, nil)}})).To(want)
	}
}
