package gateway

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestAReplicaThatIsBehindFindsAWorkloadThatHasJustStartedOrResumed(t *testing.T) {
	unplaced := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "box"}}
	running := unplaced.DeepCopy()
	binding.New("near", "default").Attach(running)
	paused := running.DeepCopy()
	paused.Status.Phase = agents.SandboxPaused
	holding := func(objects ...client.Object) client.WithWatch {
		return fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(objects...).Build()
	}
	failing := interceptor.NewClient(holding(), interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return errors.New("connection refused")
		},
	})
	for name, test := range map[string]struct {
		cache, live client.Client
		refusal     string
	}{
		"just created":                  {cache: holding(), live: holding(running)},
		"just placed":                   {cache: holding(unplaced), live: holding(running)},
		"just resumed":                  {cache: holding(paused), live: holding(running)},
		"running, which needs no read":  {cache: holding(running)},
		"still paused":                  {cache: holding(paused), live: holding(paused), refusal: "is paused"},
		"just deleted":                  {cache: holding(paused), live: holding(), refusal: "not found"},
		"paused, with no API server":    {cache: holding(paused), live: failing, refusal: "is paused"},
		"not found, with no API server": {cache: holding(), live: failing, refusal: "not found"},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := &Gateway{Hub: test.cache, Live: test.live}, &call{kind: workload.Sandboxes, key: client.ObjectKeyFromObject(running), now: time.Now()}
			err := g.findWorkload(t.Context(), c, subresource{needsRunning: true})
			if err == nil {
				err = podaccess.CheckActive(c.workload, c.now)
			}
			if test.refusal == "" {
				NewWithT(t).Expect(err).NotTo(HaveOccurred())
			} else {
				NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.refusal)))
			}
		})
	}
}
