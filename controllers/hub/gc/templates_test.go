package gc

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// This test uses a fake client and clock, because the retention period is too long for an end-to-end spec.
func TestATemplateRevisionIsDeletedOnlyAfterBeingUnusedForTheRetentionPeriod(t *testing.T) {
	g, ctx, clock := NewWithT(t), t.Context(), testingclock.NewFakePassiveClock(time.Unix(1e9, 0))
	stored := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: "template-a"}}
	user, b := sandboxtest.New("box"), binding.New("east", "default")
	b.Template = stored.Name
	user.Labels, user.Annotations = b.Labels(), b.Annotations()
	hub := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(stored, user).WithIndex(user, workload.IndexName, workload.IndexKeys(workload.Sandboxes)).Build()
	r := &TemplateReconciler{Templates: &templates.Store{Client: hub, Clock: clock}, Kinds: []workload.Kind{workload.Sandboxes}}
	after := func(wait time.Duration) error {
		clock.SetTime(clock.Now().Add(wait))
		g.Expect(r.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(stored)})).Error().NotTo(HaveOccurred())
		return hub.Get(ctx, client.ObjectKeyFromObject(stored), stored)
	}

	g.Expect(after(0)).To(Succeed())
	g.Expect(after(2 * unusedTemplateRetention)).To(Succeed())
	g.Expect(hub.Delete(ctx, user)).To(Succeed())
	g.Expect(after(unusedTemplateRetention - time.Second)).To(Succeed())
	g.Expect(after(time.Second)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}
