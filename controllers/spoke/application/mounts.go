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

// noteLiveMounts records on each new PVC where it is mounted, before a changed spec can mount it elsewhere. The record is an
// annotation of the PVC, because the PVC outlives both its component and the copy.
func (r *Reconciler) noteLiveMounts(ctx context.Context, s *scope) error {
	if !r.hasPVCWithoutMount(s) {
		return nil
	}
	var runners []client.Object
	for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &appsv1.DaemonSetList{}, &batchv1.JobList{}} {
		if err := r.client.List(ctx, list, append(s.ownObjects(), client.UnsafeDisableDeepCopy)...); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			runners = append(runners, item.(client.Object))
			return nil
		}); err != nil {
			return err
		}
	}
	return r.noteMounts(ctx, s, runners)
}

// notePlannedMounts records the mount path of a PVC that no existing object mounts, such as the PVC of a deleted Job.
func (r *Reconciler) notePlannedMounts(ctx context.Context, s *scope) error {
	if !r.hasPVCWithoutMount(s) {
		return nil
	}
	var applied []client.Object
	for _, part := range s.Parts {
		if part.Item != nil && !part.Changed() {
			applied = append(applied, part.Item.Object)
		}
	}
	return r.noteMounts(ctx, s, applied)
}

// hasPVCWithoutMount reports whether a PVC lacks its mount path. Only an Erda needs those, because the volumes of other kinds
// have names.
func (r *Reconciler) hasPVCWithoutMount(s *scope) bool {
	return r.Kind == workload.Erdas && slices.ContainsFunc(s.pvcs, func(pvc corev1.PersistentVolumeClaim) bool {
		return !metav1.HasAnnotation(pvc.ObjectMeta, seedbed.MountAnnotation)
	})
}

func (r *Reconciler) noteMounts(ctx context.Context, s *scope, runners []client.Object) error {
	for i := range s.pvcs {
		pvc := &s.pvcs[i]
		for _, runner := range runners {
			mount := plan.MountAnnotationFor(runner, pvc.Name)
			if mount == "" || metav1.HasAnnotation(pvc.ObjectMeta, seedbed.MountAnnotation) {
				continue
			}
			before := client.MergeFromWithOptions(pvc.DeepCopy(), client.MergeFromWithOptimisticLock{})
			metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, seedbed.MountAnnotation, mount)
			if err := r.client.Patch(ctx, pvc, before); err != nil {
				return err
			}
		}
	}
	return nil
}
