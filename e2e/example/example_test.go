// Package example is the runnable example of docs/devfleet.md: a test of your own, on a throw-away fleet.
package example

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

func TestMyAgentSurvivesAnOutage(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	fleet, err := devfleet.Start(ctx, devfleet.Options{
		Dir: t.TempDir(), Spokes: 1, Backend: devfleet.Backend(os.Getenv("SEEDBED_BACKEND")),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(fleet.Stop()).To(Succeed()) })
	hub, spoke := fleet.Hub().Client, fleet.Cluster("spoke-1")

	sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent"}}
	sandbox.Spec.Blueprint, err = agents.NewBlueprint(corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "busybox:1.37", Command: []string{"sleep", "inf"}}},
	}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(hub.Create(ctx, sandbox)).To(Succeed())

	awaitReady := func(status metav1.ConditionStatus) {
		g.Eventually(func() (bool, error) {
			err := hub.Get(ctx, client.ObjectKeyFromObject(sandbox), sandbox)
			return meta.IsStatusConditionPresentAndEqual(sandbox.Status.Conditions, "Ready", status), err
		}, 2*time.Minute, 100*time.Millisecond).Should(BeTrue())
	}
	awaitReady(metav1.ConditionTrue)
	pod := sandbox.Status.PodInfo.PodUID

	g.Expect(spoke.Cut()).To(Succeed())
	awaitReady(metav1.ConditionUnknown)
	g.Expect(spoke.Heal()).To(Succeed())
	awaitReady(metav1.ConditionTrue)
	g.Expect(sandbox.Status.PodInfo.PodUID).To(Equal(pod))
}
