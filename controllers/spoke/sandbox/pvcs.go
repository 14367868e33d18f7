package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// ownersOf names the Sandbox, if any, that a claim belongs to.
func (r *Reconciler) ownersOf(ctx context.Context, claim client.Object) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, workload.Sandboxes, lookup.SameBinding(claim)...)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the Sandbox of a claim")
	}
	return requests
}

// createClaims makes those that the Sandbox lacks. Its error is for the Sandbox's owner to read.
func (r *Reconciler) createClaims(ctx context.Context, sandbox *agents.Sandbox, template *sandboxpod.Template) (err error) {
	for _, wanted := range template.Claims() {
		claim := &corev1.PersistentVolumeClaim{}
		if r.client.Get(ctx, client.ObjectKeyFromObject(wanted), claim) != nil || !owns(sandbox, claim) {
			if claim, err = create(ctx, r, sandbox, "claim", wanted, &corev1.PersistentVolumeClaim{}); err != nil {
				return err
			}
		}
		if claim.DeletionTimestamp != nil {
			return fmt.Errorf("claim %s is being deleted on the spoke, and an empty one will be made once it is gone", claim.Name)
		}
	}
	return nil
}

// compareClaims names the claim templates that have changed since their claim or the Pod was made, and the claims that have no template.
func compareClaims(sandbox *agents.Sandbox, pod *corev1.Pod, claims []corev1.PersistentVolumeClaim) (outdated, unused []string) {
	if len(sandbox.Spec.VolumeClaimTemplates)+len(claims) == 0 {
		return nil, nil
	}
	template, err := sandboxpod.Parse(sandbox)
	if err != nil {
		return nil, nil // createPod reports it
	}
	revisions := map[string]string{}
	for i := range claims {
		revisions[claims[i].Name] = claims[i].Annotations[sandboxpod.ClaimRevisionAnnotation]
	}
	for _, wanted := range template.Claims() {
		revision, exists := revisions[wanted.Name]
		delete(revisions, wanted.Name)
		unmounted := pod != nil && !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == wanted.Name
		})
		if unmounted || (exists && revision != wanted.Annotations[sandboxpod.ClaimRevisionAnnotation]) {
			outdated = append(outdated, wanted.Name)
		}
	}
	return outdated, slices.Sorted(maps.Keys(revisions))
}
