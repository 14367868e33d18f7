// Package report keeps the spoke's Seedlet in being, and tells the hub through its
// status that the agent lives, what it can run, and what room it has.
package heartbeat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/fencing"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sidecar"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/spoke/trust"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets,verbs=get;list;watch;create
// +kubebuilder:rbac:groups=seedbed.dev,resources=seedlets/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=sandbox-injection-config,verbs=get;list;watch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterrolebindings,resourceNames=seedbed-application-powers,verbs=get;list;watch

const heartbeatInterval = 10 * time.Second

var key = client.ObjectKey{Name: seedbed.SeedletName}

// Reconciler reconciles the Seedlet.
type Reconciler struct {
	Runtime seedbed.SandboxRuntime
	// Own are the kinds that the seedlet runs itself.
	Own []workload.Kind
	// Freeze says whether the runtime has a warden.
	Freeze bool
	// Leases is nil unless it can also fence Pods.
	Leases *fencing.Server
	// Sidecars names the ConfigMap that configures them, which is the only one in the cache.
	Sidecars client.ObjectKey
	// Discovery must have a timeout.
	Discovery discovery.DiscoveryInterface
	// InstallCRDs puts back CRDs of the seedlet's own that someone has deleted.
	InstallCRDs func(context.Context) error
	Clock       clock.PassiveClock

	client client.Client
	nodes  client.Reader
	writes reconciler.WriteTracker
	// beat is this process's own last heartbeat, so that a new process beats at once.
	beat time.Time
	// podFields holds the last answer of probePodFields.
	podFields atomic.Pointer[[]string]
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	sources, err := r.watchNodes(mgr)
	if err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr)
	for _, changes := range sources {
		b.WatchesRawSource(changes)
	}
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: key}}
	})
	// Its own writes must not wake it, or a busy spoke would be surveyed without a break.
	return b.For(&seedbed.Seedlet{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: byAnother})).
		Watches(&corev1.ConfigMap{}, wake).
		Watches(&rbacv1.ClusterRoleBinding{}, wake).
		WatchesRawSource(reconciler.Source(func(ctx context.Context, queue reconciler.Queue) {
			go r.probePodFields(ctx, func() { queue.Add(reconcile.Request{NamespacedName: key}) })
			queue.Add(reconcile.Request{NamespacedName: key})
			if r.Leases != nil {
				r.Leases.Wanted.Subscribe(func(struct{}) { queue.Add(reconcile.Request{NamespacedName: key}) })
			}
		})).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

func byAnother(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*seedbed.Seedlet), e.ObjectNew.(*seedbed.Seedlet)
	return before.Generation != after.Generation || before.Status.LastHeartbeatTime.Equal(&after.Status.LastHeartbeatTime)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	seedlet := &seedbed.Seedlet{}
	if current, err := r.writes.Get(ctx, r.client, key, seedlet); !current {
		if err == nil && seedlet.UID == "" {
			err = client.IgnoreAlreadyExists(r.client.Create(ctx, &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}))
		}
		return reconciler.Result(surveyInterval, err)
	}
	challenge, next := r.exchange(seedlet)
	capabilities, err := r.capabilities(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}

	status := seedbed.SeedletStatus{
		ObservedGeneration: seedlet.Generation,
		Version:            version.Current,
		LastHeartbeatTime:  seedlet.Status.LastHeartbeatTime,
		LeaseChallenge:     challenge,
		Capabilities:       capabilities,
		Conditions:         slices.Clone(seedlet.Status.Conditions),
	}
	if r.podFields.Load() == nil { // a new process has yet to probe
		status.Capabilities.PodFields = seedlet.Status.Capabilities.PodFields
	}
	sidecars := &corev1.ConfigMap{}
	if err := r.client.Get(ctx, r.Sidecars, sidecars); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	r.describeSidecars(sidecars.Data, &status)
	if status.Nodes, err = r.survey(ctx, seedlet.Spec, sidecars.Data); err != nil {
		return reconcile.Result{}, err
	}
	if wait := heartbeatInterval - r.Clock.Since(r.beat); wait > 0 && equality.Semantic.DeepEqual(status, seedlet.Status) {
		return reconcile.Result{RequeueAfter: min(wait, next)}, nil
	}
	seedlet.Status = status
	seedlet.Status.LastHeartbeatTime = metav1.NewTime(r.Clock.Now())
	if err := r.writes.UpdateStatus(ctx, r.client, seedlet); err != nil {
		return reconciler.Result(0, err)
	}
	r.beat = r.Clock.Now()
	return reconcile.Result{RequeueAfter: next}, nil
}

// exchange takes the hub's answer, and returns the challenge to publish and the longest wait until the next.
func (r *Reconciler) exchange(seedlet *seedbed.Seedlet) (challenge string, next time.Duration) {
	if r.Leases != nil {
		r.Leases.Take(seedlet.Annotations[fencing.Annotation])
		challenge, next = r.Leases.Challenge()
	}
	return challenge, reconciler.Soonest(next, heartbeatInterval)
}

// capabilities asks the API server each time, since an external runtime brings its own CRDs when it likes.
func (r *Reconciler) capabilities(ctx context.Context) (capabilities seedbed.Capabilities, err error) {
	capabilities = seedbed.Capabilities{SandboxRuntime: r.Runtime, Freeze: r.Freeze, Fence: r.Leases != nil}
	capabilities.PodFields = ptr.Deref(r.podFields.Load(), nil)
	for _, kind := range workload.Kinds() {
		own := slices.Contains(r.Own, kind)
		if !own && kind != workload.Sandboxes {
			continue
		}
		served, err := r.serves(kind)
		if served {
			capabilities.Kinds = append(capabilities.Kinds, kind.Name())
		} else if err == nil && own {
			err = r.InstallCRDs(ctx)
		}
		if err != nil {
			return capabilities, err
		}
	}
	capabilities.TrustedNamespaces, err = trust.Namespaces(ctx, r.client)
	return capabilities, err
}

func (r *Reconciler) serves(kind workload.Kind) (bool, error) {
	gvk, err := r.client.GroupVersionKindFor(kind.New().Object())
	if err != nil {
		return false, err
	}
	served, err := r.Discovery.ServerResourcesForGroupVersion(gvk.GroupVersion().String())
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Kind == gvk.Kind }), nil
}

func (r *Reconciler) describeSidecars(config sidecar.Config, status *seedbed.SeedletStatus) {
	var broken error
	status.Capabilities.Runtimes, broken = config.Names()
	if r.Runtime == seedbed.SandboxRuntimeExternal { // it is that controller's to read
		status.Capabilities.Runtimes, broken = slices.Sorted(maps.Keys(config)), nil
	}
	if broken == nil {
		meta.RemoveStatusCondition(&status.Conditions, seedbed.SeedletRuntimesValid)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: seedbed.SeedletRuntimesValid, Status: metav1.ConditionFalse, Reason: seedbed.ReasonInvalidSpec,
		Message: text.Message(fmt.Sprintf("In ConfigMap %s: %v", r.Sidecars, broken)), LastTransitionTime: metav1.NewTime(r.Clock.Now()),
	})
}
