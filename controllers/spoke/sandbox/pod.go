package sandbox

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// createPod makes the Sandbox's claims and then its Pod. Its error is for the Sandbox's owner to read.
func (r *Reconciler) createPod(ctx context.Context, sandbox *agents.Sandbox) (*corev1.Pod, error) {
	settings, err := lookup.Datacenter(ctx, r.client, r.live, sandbox)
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
	spoke := sandboxpod.SpokeSettings{Datacenter: settings, Sidecars: sidecars.Data, Warden: r.Warden}
	pod, err := template.Pod(spoke)
	if err != nil {
		return nil, err
	}
	if err := podfields.Rehearse(ctx, r.client, pod); err != nil {
		return nil, cmp.Or(r.blame(ctx, sandbox.Namespace, template, spoke), fmt.Errorf("cannot create Pod %s: %s", pod.Name, reconciler.StableMessage(err)))
	}
	if err := r.createClaims(ctx, sandbox, template); err != nil {
		return nil, err
	}
	if pod, err = create(ctx, r, sandbox, "Pod", pod, &corev1.Pod{}); err != nil {
		return nil, cmp.Or(r.blame(ctx, sandbox.Namespace, template, spoke), err)
	}
	return pod, nil
}

// blame returns an error if what the seedlet adds to a Pod breaks its namespace's level, which the API server would not tell apart.
func (r *Reconciler) blame(ctx context.Context, name string, template *sandboxpod.Template, spoke sandboxpod.SpokeSettings) error {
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
		return none, fmt.Errorf("cannot create %s %s: %s", noun, key.Name, reconciler.StableMessage(err))
	case !owns(sandbox, found):
		return none, fmt.Errorf("the spoke already has a %s %s that is not this Sandbox's: remove it there, or use another name", noun, key.Name)
	}
	return found, nil
}

func owns(sandbox *agents.Sandbox, obj client.Object) bool {
	if _, isClaim := obj.(*corev1.PersistentVolumeClaim); isClaim {
		return obj.GetLabels()[seedbed.BindingIDLabel] == sandbox.Labels[seedbed.BindingIDLabel]
	}
	return metav1.IsControlledBy(obj, sandbox)
}

// finalize runs once the Pod is gone. It leaves the claims, since the deletion may not be the hub's.
func (r *Reconciler) finalize(ctx context.Context, sandbox *agents.Sandbox) error {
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
