package orphans

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// restoreSettings annotates a Sandbox with its copy's network rule and idle timeout, unless its spec or its namespace already gives it
// those. A copy has them only in its binding. Without the annotations the hub would open the copy's network, and could pause a copy that
// had opted out of sleep.
func restoreSettings(ctx context.Context, hub client.Reader, w workload.Workload, fromSpec workload.Requirements, ofCopy seedbed.Binding) error {
	sandbox := workload.AsSandbox(w)
	if sandbox == nil {
		return nil
	}
	if ofCopy.Network != fromSpec.Network {
		netrule.Narrow(&sandbox.ObjectMeta, seedbed.NetworkRule{}, ofCopy.Network)
	}
	namespace := &corev1.Namespace{}
	if err := hub.Get(ctx, client.ObjectKey{Name: sandbox.Namespace}, namespace); err != nil {
		return err
	}
	if timeout, err := admission.EffectiveIdleTimeout(w, fromSpec, namespace); err != nil || timeout != ofCopy.IdleTimeout.Duration {
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.IdleTimeoutAnnotation, sleep.FormatIdleTimeout(ofCopy.IdleTimeout.Duration))
	}
	return nil
}
