package rollout

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func object[T any, P interface {
	*T
	client.Object
}](document string) client.Object {
	obj := P(sandboxtest.Decode[T](document))
	obj.SetName("a")
	obj.SetGeneration(2)
	return obj
}

func partsOf(stages map[plan.Stage]client.Object, record ...seedbed.AppliedObject) Parts {
	var b plan.Builder
	for stage, obj := range stages {
		b.Add(stage, field.NewPath("spec"), obj)
	}
	p, _ := b.Plan()
	return Match(p.Items, record)
}

func TestReadiness(t *testing.T) {
	deployment, stateful, daemon := object[appsv1.Deployment], object[appsv1.StatefulSet], object[appsv1.DaemonSet]
	const two = `{spec: {replicas: 2}, status: {observedGeneration: 2, `
	for name, tc := range map[string]struct {
		live    client.Object
		message string
	}{
		"ready":           {deployment(two + `replicas: 2, updatedReplicas: 2, availableReplicas: 2}}`), ""},
		"new":             {deployment(`{}`), "Deployment a has 0 of 1 Pods ready"},
		"not yet seen":    {deployment(`status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`), "Deployment a is updating its Pods"},
		"an old Pod left": {deployment(two + `replicas: 3, updatedReplicas: 2, availableReplicas: 2}}`), "Deployment a is updating its Pods"},
		"scaled to zero":  {deployment(`{spec: {replicas: 0}, status: {observedGeneration: 2}}`), ""},
		"half rolled":     {stateful(two + `replicas: 2, updatedReplicas: 1, availableReplicas: 2}}`), "StatefulSet a is updating its Pods"},
		"partitioned": {stateful(`{spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}},
			status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 2}}`), ""},
		"on delete": {daemon(`{spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1}}`), ""},
		"no node":   {daemon(`status: {observedGeneration: 2}`), "DaemonSet a matches no node"},
	} {
		parts := partsOf(map[plan.Stage]client.Object{plan.Main: tc.live})
		parts[0].Applied(tc.live)
		status, g := Status(seedbed.ApplicationStatus{}, Observation{Parts: parts}, time.Unix(1, 0)), NewWithT(t)
		g.Expect(status.Message).To(Equal(tc.message), name)
		ready := status.Phase == seedbed.PhaseReady
		g.Expect(ready).To(Equal(tc.message == ""), name)
		g.Expect(Status(status, Observation{Parts: parts}, time.Unix(99, 0))).To(Equal(status), name)
	}
}

func TestStages(t *testing.T) {
	g, job := NewWithT(t), object[batchv1.Job]
	stages := map[plan.Stage]client.Object{plan.Before: job(`{}`), plan.Main: object[appsv1.Deployment](`{}`)}
	parts := partsOf(stages, seedbed.AppliedObject{APIVersion: "v1", Kind: "Secret", Name: "old"}, seedbed.AppliedObject{APIVersion: "v1", Kind: "Service", Name: "old"})
	phase := func() string {
		return Status(seedbed.ApplicationStatus{}, Observation{Parts: parts}, time.Time{}).Phase
	}

	parts[0].Applied(job(`{}`))
	g.Expect(phase()).To(Equal("Initialization"))
	g.Expect(parts.Prunable()).To(BeEmpty())

	parts[0].Observe(job(`status: {conditions: [{type: Failed, status: "True"}]}`))
	parts[0].Observe(nil)
	g.Expect(phase()).To(Equal("Failed"))
	g.Expect(parts[0].Due()).To(BeFalse(), "a failed Job that has expired")
	stages[plan.Before] = job(`spec: {backoffLimit: 1}`)
	parts = partsOf(stages, parts.Record()...)
	g.Expect(parts[0].Due()).To(BeTrue(), "a failed Job that is changed")

	parts[0].Applied(job(`status: {conditions: [{type: Complete, status: "True"}]}`))
	stages[plan.Before] = job(`spec: {backoffLimit: 2}`)
	parts = partsOf(stages, parts.Record()...)
	g.Expect(parts.OpenStage()).To(Equal(plan.Main), "a completed Job that is changed")
	g.Expect(parts.Prunable()).To(ConsistOf(HaveField("Kind", "Service")))

	parts[1].Applied(object[appsv1.Deployment](`status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`))
	g.Expect(parts.Prunable()).To(HaveLen(2))
	g.Expect(phase()).To(Equal("Deploying"))
	parts = parts[:2]
	g.Expect(phase()).To(Equal("Ready"))
	parts[1].Observe(object[appsv1.Deployment](`status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}`))
	g.Expect(phase()).To(Equal("Unready"))
}

func TestEachReasonIsReportedOnce(t *testing.T) {
	notes := []plan.Note{{Field: "a", Why: "x"}, {Field: "b", Why: "y"}, {Field: "c", Why: "x"}}
	NewWithT(t).Expect(summarize(notes)).To(HaveSuffix(": a and 1 more: x; b: y"))
}
