package install

import (
	"context"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/seedbed-dev/seedbed/internal/progress"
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
