package heartbeat

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// The seedlet creates PodTemplates only in dry runs.
// +kubebuilder:rbac:groups="",resources=podtemplates,verbs=create

const (
	// versionInterval is how often the seedlet checks whether its cluster was upgraded, and how soon it repeats a failed probe.
	versionInterval = time.Minute
	// probeInterval is how often the seedlet probes without an upgrade, because a feature gate can change at any time.
	probeInterval = time.Hour
)

// probePodFields keeps podFields current until ctx ends. It has its own goroutine, so that a slow webhook cannot delay a
// heartbeat.
func (r *Reconciler) probePodFields(ctx context.Context, changed func()) {
	var probedVersion string
	var probed time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, reconciler.Timeout)
		defer cancel()
		server, err := r.Discovery.ServerVersion()
		if err == nil && server.GitVersion == probedVersion && r.Clock.Since(probed) < probeInterval {
			return
		}
		var kept []string
		if err == nil {
			kept, err = podfields.Probe(ctx, r.client, metav1.NamespaceDefault)
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot find out which Pod fields this cluster supports")
			return
		}
		probedVersion, probed = server.GitVersion, r.Clock.Now()
		r.podFields.Store(&kept)
		changed()
	}, versionInterval)
}
