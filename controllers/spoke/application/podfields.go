package application

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// checkPodFields refuses a part if the spoke's API server would drop a field of its Pods. It uses a dry run of a PodTemplate,
// because a dry run of the part itself fails if the part must be replaced.
func (r *Reconciler) checkPodFields(ctx context.Context, part *rollout.Part) error {
	runner, runs := plan.RunnerOf(part.Item.Object)
	if !runs || len(podfields.Used(&runner.Template.Spec)) == 0 {
		return nil
	}
	answered := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Namespace: part.Item.Object.GetNamespace(), GenerateName: "seedbed-probe-"}, Template: *runner.Template.DeepCopy(),
	}
	if err := r.client.Create(ctx, answered, client.DryRunAll); err != nil {
		return err
	}
	return podfields.CheckKept(&runner.Template.Spec, &answered.Template.Spec)
}
