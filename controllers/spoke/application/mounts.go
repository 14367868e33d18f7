package application

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// noteLiveMounts writes on each new claim where it is mounted, before a changed spec can say otherwise.
// The note is on the claim because that outlives its component, and the copy too.
func (r *Reconciler) noteLiveMounts(ctx context.Context, p *pass) error {
	if !r.hasUnnotedClaims(p) {
		return nil
	}
	var runners []client.Object
	for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &appsv1.DaemonSetList{}, &batchv1.JobList{}} {
		if err := r.client.List(ctx, list, append(p.own(), client.UnsafeDisableDeepCopy)...); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			runners = append(runners, item.(client.Object))
			return nil
		}); err != nil {
			return err
		}
	}
	return r.noteMounts(ctx, p, runners)
}

// notePlannedMounts does the same for a claim that no object on the spoke mounts, such as that of a Job that is gone.
func (r *Reconciler) notePlannedMounts(ctx context.Context, p *pass) error {
	if !r.hasUnnotedClaims(p) {
		return nil
	}
	var applied []client.Object
	for _, part := range p.Parts {
		if part.Item != nil && !part.Changed() {
			applied = append(applied, part.Item.Object)
		}
	}
	return r.noteMounts(ctx, p, applied)
}

// hasUnnotedClaims is only ever true of an Erda, since the volumes of other kinds have names.
func (r *Reconciler) hasUnnotedClaims(p *pass) bool {
	return r.Kind == workload.Erdas && slices.ContainsFunc(p.claims, func(claim corev1.PersistentVolumeClaim) bool {
		return !metav1.HasAnnotation(claim.ObjectMeta, seedbed.MountAnnotation)
	})
}

func (r *Reconciler) noteMounts(ctx context.Context, p *pass, runners []client.Object) error {
	for i := range p.claims {
		claim := &p.claims[i]
		for _, runner := range runners {
			mount := plan.MountOf(runner, claim.Name)
			if mount == "" || metav1.HasAnnotation(claim.ObjectMeta, seedbed.MountAnnotation) {
				continue
			}
			before := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, seedbed.MountAnnotation, mount)
			if err := r.client.Patch(ctx, claim, before); err != nil {
				return err
			}
		}
	}
	return nil
}
