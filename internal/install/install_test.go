package install

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

func TestTheChartsEmptyJoinTokenIsNoToken(t *testing.T) {
	check := func(token string) error {
		return Seedlet.check(t.Context(), fake.NewClientBuilder().WithScheme(scheme.Scheme).Build(), nil, Values{"join": Values{"token": token}})
	}
	NewWithT(t).Expect(check("")).To(Succeed())
	NewWithT(t).Expect(check("secret")).To(MatchError(ContainSubstring("join.token")))
}

func TestInstallWarnsOfOCMThatIsNotThere(t *testing.T) {
	refusal := errors.New("the test goes no further")
	cluster := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithInterceptorFuncs(interceptor.Funcs{
		Apply: func(context.Context, client.WithWatch, runtime.ApplyConfiguration, ...client.ApplyOption) error {
			return refusal
		},
	}).Build()
	g := NewWithT(t)
	for _, enabled := range []bool{true, false} {
		var said strings.Builder
		g.Expect(Hub.Install(t.Context(), cluster, Values{"ocm": Values{"enabled": enabled}}, progress.To(&said))).To(MatchError(refusal))
		g.Expect(strings.Contains(said.String(), "ocm.enabled has no effect")).To(Equal(enabled))
	}
}

func TestUninstallRemovesOnlySeedbedsPolicyFromAnAdoptedNamespace(t *testing.T) {
	g := NewWithT(t)
	ours := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "ours", Labels: map[string]string{seedbed.FleetLabel: isolation.AdoptedMark}}}
	cluster := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(ours, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "theirs"}}).Build()
	g.Expect(Uninstall(t.Context(), cluster, UninstallOptions{}, progress.To(io.Discard))).To(Succeed())
	left := &networkingv1.NetworkPolicyList{}
	g.Expect(left, cluster.List(t.Context(), left)).To(HaveField("Items", ConsistOf(HaveField("Name", "theirs"))))
}
