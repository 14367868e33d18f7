package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/site"
	"github.com/seedbed-dev/seedbed/internal/tenancy"
)

// createPod makes the Sandbox's claims and then its Pod. Its error is for the Sandbox's owner to read.
func (r *Reconciler) createPod(ctx context.Context, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	settings, err := site.Admit(ctx, r.client, r.live, sandbox)
	if err != nil {
		return nil, err
	}
	template, err := sandboxpod.Parse(sandbox)
	if err != nil {
		return nil, err
	}
	sidecars := &corev1.ConfigMap{}
	if err := r.client.Get(ctx, r.Sidecars, sidecars); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	spoke := sandboxpod.Surroundings{Datacenter: settings, Sidecars: sidecars.Data, Warden: r.Warden}
	pod, err := template.Pod(spoke)
	if err != nil {
		return nil, err
	}
	for _, claim := range template.Claims() {
		if kept := (&corev1.PersistentVolumeClaim{}); r.client.Get(ctx, client.ObjectKeyFromObject(claim), kept) == nil && metav1.IsControlledBy(kept, sandbox) {
			continue
		}
		if _, err := create(ctx, r, sandbox, "claim", claim, &corev1.PersistentVolumeClaim{}); err != nil {
			return nil, err
		}
	}
	if pod, err = create(ctx, r, sandbox, "Pod", pod, &corev1.Pod{}); err != nil {
		return nil, cmp.Or(r.blame(ctx, sandbox.Namespace, template, spoke), err)
	}
	return pod, nil
}

// blame returns an error if what the seedlet adds to a Pod breaks its namespace's level, which the API server would not tell apart.
func (r *Reconciler) blame(ctx context.Context, name string, template *sandboxpod.Template, spoke sandboxpod.Surroundings) error {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	level := tenancy.LevelOf(namespace, psa.LevelPrivileged)
	if culprit := template.Culprit(spoke, func(pod *corev1.Pod) string { return tenancy.Violation(level, pod) }); culprit != "" {
		return fmt.Errorf("%s: %s", culprit, tenancy.LevelRemedy)
	}
	return nil
}

// outdatedClaims names the claim templates that have changed since their claim, or the Pod, was made.
func (r *Reconciler) outdatedClaims(ctx context.Context, sandbox *agents.Sandbox, pod *corev1.Pod) (names []string) {
	if len(sandbox.Spec.VolumeClaimTemplates) == 0 {
		return nil
	}
	template, err := sandboxpod.Parse(sandbox)
	if err != nil {
		return nil // createPod reports it
	}
	for _, wanted := range template.Claims() {
		found := &corev1.PersistentVolumeClaim{}
		changed := r.client.Get(ctx, client.ObjectKeyFromObject(wanted), found) == nil && metav1.IsControlledBy(found, sandbox) &&
			found.Annotations[sandboxpod.ClaimRevisionAnnotation] != wanted.Annotations[sandboxpod.ClaimRevisionAnnotation]
		unmounted := pod != nil && !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == wanted.Name
		})
		if changed || unmounted {
			names = append(names, wanted.Name)
		}
	}
	return names
}

// create returns the Sandbox's own object of that name, making it if there is none.
// It never takes over another's.
func create[T client.Object](ctx context.Context, r *Reconciler, sandbox *agents.Sandbox, noun string, wanted, found T) (T, error) {
	var none T
	key := client.ObjectKeyFromObject(wanted)
	err := r.client.Create(ctx, wanted)
	if err == nil {
		return wanted, nil
	}
	if apierrors.IsAlreadyExists(err) {
		err = r.live.Get(ctx, key, found)
	}
	switch {
	case err != nil:
		return none, fmt.Errorf("cannot create %s %s: %s", noun, key.Name, reconciling.Wording(err))
	case !metav1.IsControlledBy(found, sandbox):
		return none, fmt.Errorf("the spoke already has a %s %s that is not this Sandbox's: remove it there, or use another name", noun, key.Name)
	}
	return found, nil
}

// finalize runs once the Pod is gone. It removes the claims itself, and does not
// leave them to garbage collection, so that nothing is left when the Sandbox goes.
func (r *Reconciler) finalize(ctx context.Context, sandbox *agents.Sandbox) error {
	claims := &corev1.PersistentVolumeClaimList{}
	if err := r.client.List(ctx, claims, client.InNamespace(sandbox.Namespace),
		client.MatchingLabels{seedbed.BindingIDLabel: sandbox.Labels[seedbed.BindingIDLabel]}); err != nil {
		return err
	}
	remaining := false
	for i := range claims.Items {
		if claim := &claims.Items[i]; metav1.IsControlledBy(claim, sandbox) {
			remaining = true
			if err := r.remove(ctx, claim); err != nil {
				return err
			}
		}
	}
	if remaining {
		return nil
	}
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, sandbox, func() {
		controllerutil.RemoveFinalizer(sandbox, agents.SandboxFinalizer)
	}))
}

func (r *Reconciler) remove(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, obj, append(options, client.Preconditions{UID: new(obj.GetUID())})...))
}
