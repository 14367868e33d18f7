package direct

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/externalruntime"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// CompleteStatus implements transport.Transport.
func (t *Transport) CompleteStatus(ctx context.Context, ref transport.Ref, observed workload.Workload) (time.Duration, error) {
	sandbox := workload.AsSandbox(observed)
	if sandbox == nil || !externalruntime.NeedsPod(sandbox) {
		return 0, nil
	}
	spoke, err := t.spoke(ref)
	if err != nil {
		return 0, err
	}
	pods := &corev1.PodList{}
	if err := spoke.Live.List(ctx, pods, client.InNamespace(ref.Key.Namespace), client.MatchingFields{"metadata.name": ref.Key.Name}); err != nil {
		return 0, translateError(ref, err)
	}
	var pod *corev1.Pod
	if len(pods.Items) > 0 && (metav1.IsControlledBy(&pods.Items[0], sandbox) || pods.Items[0].Labels[seedbed.BindingIDLabel] == ref.Binding.ID) {
		pod = &pods.Items[0]
	}
	return externalruntime.CompleteStatus(sandbox, pod, t.clock.Now()), nil
}

// checkPVCNames refuses a copy for an external runtime if the spoke has a PVC with the name that a new PVC template gives. That
// runtime would mount the PVC, whoever owns it.
func (t *Transport) checkPVCNames(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, observed, wanted workload.Workload) error {
	sandbox, existing := workload.AsSandbox(wanted), workload.AsSandbox(observed)
	if sandbox == nil || !externalruntime.Adapted(sandbox) {
		return nil
	}
	for _, name := range externalruntime.NewPVCNames(sandbox, existing) {
		namespace, err := t.ensureNamespace(ctx, spoke, ref)
		if err != nil {
			return err
		}
		found, err := readMetadata(ctx, spoke, ref, seedbed.Reference{Kind: reference.PVC, Name: name})
		if err != nil {
			return t.translateErrorIn(namespace, ref, err)
		}
		if found != nil && found.Labels[seedbed.BindingIDLabel] != ref.Binding.ID && (existing == nil || !metav1.IsControlledBy(found, existing)) {
			return conditions.Errorf(seedbed.ReasonNameTaken,
				"Seed %s already has a PVC %s that does not belong to this Sandbox: remove it there, or use another name for the Sandbox or for its PVC template", ref.Binding.Seed, name)
		}
	}
	return nil
}
