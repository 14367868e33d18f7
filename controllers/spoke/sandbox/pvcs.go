package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// requestsForPVC returns a request for the Sandbox, if any, that a PVC belongs to.
func (r *Reconciler) requestsForPVC(ctx context.Context, pvc client.Object) []reconcile.Request {
	return workload.ReconcileRequests(ctx, r.client, workload.Sandboxes, lookup.SameBinding(pvc)...)
}

// createPVCs creates the PVCs that the Sandbox lacks. The error is shown to the Sandbox's owner.
func (r *Reconciler) createPVCs(ctx context.Context, sandbox *agents.Sandbox, template *sandboxpod.Template) (err error) {
	for _, wanted := range template.PVCs() {
		pvc := &corev1.PersistentVolumeClaim{}
		if r.client.Get(ctx, client.ObjectKeyFromObject(wanted), pvc) != nil || !owns(sandbox, pvc) {
			if pvc, err = create(ctx, r, sandbox, "PVC", wanted, &corev1.PersistentVolumeClaim{}); err != nil {
				return err
			}
		}
		if pvc.DeletionTimestamp != nil {
			return fmt.Errorf("PVC %s is being deleted on the spoke, and an empty one will be created once it is gone", pvc.Name)
		}
	}
	return nil
}

// checkNewPVCs returns why one of the PVCs that the Sandbox lacks could not be created, or would get no volume. A PVC never changes,
// so a corrected template could not mend it afterwards.
func (r *Reconciler) checkNewPVCs(ctx context.Context, sandbox *agents.Sandbox, template *sandboxpod.Template) error {
	for _, wanted := range template.PVCs() {
		if _, exists := sandbox.Status.VolumeClaims[wanted.Name]; exists {
			continue
		}
		pvc, err := create(ctx, r, sandbox, "PVC", wanted, &corev1.PersistentVolumeClaim{}, client.DryRunAll)
		if err != nil {
			return err
		}
		// The API server has filled in the default class, if there is one.
		switch class := pvc.Spec.StorageClassName; {
		case pvc.Spec.VolumeName != "":
		case class == nil:
			return fmt.Errorf("PVC %s names no StorageClass, and the spoke has no default one", pvc.Name)
		case *class != "":
			if err := r.client.Get(ctx, client.ObjectKey{Name: *class}, &storagev1.StorageClass{}); err != nil {
				return fmt.Errorf("PVC %s cannot get a volume: %w", pvc.Name, err)
			}
		}
	}
	return nil
}

// comparePVCs returns the names of the PVCs whose templates have changed since the PVC or the Pod was created,
// and the names of the PVCs that have no template.
func comparePVCs(sandbox *agents.Sandbox, pod *corev1.Pod, pvcs []corev1.PersistentVolumeClaim) (outdated, unused []string) {
	if len(sandbox.Spec.VolumeClaimTemplates)+len(pvcs) == 0 {
		return nil, nil
	}
	template, err := sandboxpod.Parse(sandbox)
	if err != nil {
		return nil, nil // createPod reports the error.
	}
	revisions := map[string]string{}
	for i := range pvcs {
		revisions[pvcs[i].Name] = pvcs[i].Annotations[sandboxpod.PVCRevisionAnnotation]
	}
	for _, wanted := range template.PVCs() {
		revision, exists := revisions[wanted.Name]
		delete(revisions, wanted.Name)
		unmounted := pod != nil && !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == wanted.Name
		})
		if unmounted || (exists && revision != wanted.Annotations[sandboxpod.PVCRevisionAnnotation]) {
			outdated = append(outdated, wanted.Name)
		}
	}
	return outdated, slices.Sorted(maps.Keys(revisions))
}
