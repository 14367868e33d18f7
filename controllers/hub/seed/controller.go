// Package seed keeps a connection for each Seed, and writes what it finds, with the
// Seed's totals, into status. It never waits for a spoke: connections do that.
package seed

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch,namespace=seedbed-system

const howToJoin = `run "seedbed join", or have the seedlet register with a token from "seedbed token create"`

// Reconciler reconciles Seeds.
type Reconciler struct {
	// Namespace is the hub's own, which holds the kubeconfigs.
	Namespace string
	Provider  *connection.Provider
	// OCM is nil unless the hub runs with that.
	OCM       *ocm.Transport
	Allocator *state.Allocator
	Totals    *state.Totals
	Outages   *failover.OutageTracker
	Auditor   *failover.Auditor
	Clock     clock.PassiveClock

	client   client.Client
	recorder events.EventRecorder
	writes   reconciler.WriteTracker
	pace     reconciler.WritePacer
	censuses sync.Map // name to when it was last found to have no orphans
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seed := &seedbed.Seed{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, seed); !current {
		if err == nil && seed.UID == "" {
			r.Provider.Remove(req.Name)
			r.leaveOCM(req.Name)
			r.pace.Forget(req.Name)
			r.Outages.Forget(req.Name)
			r.censuses.Delete(req.Name)
		}
		return reconciler.Result(0, err)
	}
	deleting, guarded := seed.DeletionTimestamp != nil, controllerutil.ContainsFinalizer(seed, seedbed.SeedFinalizer)
	switch {
	case deleting && !guarded:
		return reconcile.Result{}, nil
	case !guarded:
		return reconciler.Result(0, r.writes.Patch(ctx, r.client, seed, func() {
			controllerutil.AddFinalizer(seed, seedbed.SeedFinalizer)
		}))
	}

	report, err := r.connect(ctx, seed)
	if err != nil {
		return reconcile.Result{}, err
	}
	if deleting && report != nil && r.Allocator.Vacated(seed.Name) {
		return reconciler.Result(0, r.finalize(ctx, seed))
	}
	r.observe(seed, report)
	wait, err := r.writeStatus(ctx, seed, report)
	if err == nil {
		err = r.annotate(ctx, seed, report)
	}
	return reconciler.Result(reconciler.Soonest(wait, censusInterval), err)
}

func (r *Reconciler) connect(ctx context.Context, seed *seedbed.Seed) (*seedstatus.Report, error) {
	ref := seed.Spec.Connection.KubeconfigSecretRef
	if ref == nil && r.OCM != nil {
		r.Provider.Remove(seed.Name)
		return r.OCM.Ensure(ctx, seed)
	}
	r.leaveOCM(seed.Name)
	target := connection.Target{Seed: seed.DeepCopy()}
	if ref == nil {
		target.Unusable = conditions.False(seedbed.ReasonTransportUnsupported,
			"The hub does not run with Open Cluster Management: install that, and then start the hub with the chart's value ocm.enabled")
		return r.Provider.Ensure(ctx, target)
	}

	secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: r.Namespace, Name: ref.Name}
	err := r.client.Get(ctx, key, secret)
	target.Kubeconfig, target.SecretVersion = secret.Data[ref.Key], secret.ResourceVersion
	switch {
	case apierrors.IsNotFound(err):
		target.Unusable = conditions.False(seedbed.ReasonKubeconfigMissing, "Secret %s does not exist: %s", key, howToJoin)
	case err != nil:
		return nil, err
	case len(target.Kubeconfig) == 0:
		target.Unusable = conditions.False(seedbed.ReasonKubeconfigMissing, "Secret %s has no kubeconfig under the key %q: %s", key, ref.Key, howToJoin)
	}
	return r.Provider.Ensure(ctx, target)
}

func (r *Reconciler) leaveOCM(seed string) {
	if r.OCM != nil {
		r.OCM.Remove(seed)
	}
}

// finalize does not wait for a dead spoke: with no workload there, only its Seedlet's spec stays behind.
func (r *Reconciler) finalize(ctx context.Context, seed *seedbed.Seed) error {
	err := r.Provider.Leave(ctx, seed.Name)
	if r.OCM != nil && seed.Spec.Connection.ManagedCluster != nil {
		err = r.OCM.Leave(ctx, seed)
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "The spoke's Seedlet still names this fleet")
	}
	if err := credential.Discard(ctx, r.client, r.Namespace, seed); err != nil {
		return err
	}
	return r.writes.Patch(ctx, r.client, seed, func() { controllerutil.RemoveFinalizer(seed, seedbed.SeedFinalizer) })
}
