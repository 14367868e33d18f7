// Package heartbeat creates the spoke's Seedlet object, and writes its status. That status tells the hub that the seedlet is
// alive, which workloads it can run, and how much capacity its nodes have.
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

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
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
	// Freeze says whether the seedlet has a warden image, and so can freeze Pods.
	Freeze bool
	// Sleep says whether the seedlet runs Sandboxes itself, and so can put them to sleep.
	Sleep bool
	// Agent says whether the seedlet has an image of the agent.
	Agent   bool
	Network NetworkProbe
	// Link says where a link to this process ends.
	Link *seedbed.SeedletLink
	// Leases serves fencing leases. It is nil if the seedlet cannot fence Pods.
	Leases *fencing.Server
	// Sidecars names the ConfigMap that configures the sidecars. The cache holds no other ConfigMap.
	Sidecars client.ObjectKey
	// Discovery must have a timeout.
	Discovery discovery.DiscoveryInterface
	// InstallCRDs installs the seedlet's CRDs again after someone has deleted one.
	InstallCRDs func(context.Context) error
	Clock       clock.PassiveClock

	client client.Client
	live   client.Reader
	nodes  client.Reader
	writes reconciler.WriteTracker
	// lastHeartbeat is the time of this process's last heartbeat. It is not read from the status, so a new process sends one at once.
	lastHeartbeat time.Time
	// podFields holds the last result of probePodFields.
	podFields atomic.Pointer[[]string]
	// enforcement holds the last result of probeNetwork.
	enforcement atomic.Pointer[conditions.Cause]
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.live = mgr.GetClient(), mgr.GetAPIReader()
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
	// The controller's own writes must not trigger it, or it would survey a busy spoke continuously.
	return b.For(&seedbed.Seedlet{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: changedByOthers})).
		Watches(&corev1.ConfigMap{}, wake).
		Watches(&rbacv1.ClusterRoleBinding{}, wake).
		WatchesRawSource(reconciler.Source(func(ctx context.Context, queue reconciler.Queue) {
			enqueue := func() { queue.Add(reconcile.Request{NamespacedName: key}) }
			go r.probePodFields(ctx, enqueue)
			go r.probeNetwork(ctx, enqueue)
			if enqueue(); r.Leases != nil {
				r.Leases.Wanted.Subscribe(func(struct{}) { enqueue() })
			}
		})).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

func changedByOthers(e event.UpdateEvent) bool {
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
	challenge, next := r.exchangeLease(seedlet)
	capabilities, err := r.capabilities(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}

	status := seedbed.SeedletStatus{
		ObservedGeneration: seedlet.Generation,
		Version:            version.Current,
		LastHeartbeatTime:  seedlet.Status.LastHeartbeatTime,
		LeaseChallenge:     challenge,
		Link:               r.Link.DeepCopy(),
		LinkSecretVersion:  seedlet.Status.LinkSecretVersion,
		Capabilities:       capabilities,
		Conditions:         slices.Clone(seedlet.Status.Conditions),
	}
	// Keep the previous process's result until this process has probed.
	if r.podFields.Load() == nil {
		status.Capabilities.PodFields = seedlet.Status.Capabilities.PodFields
	}
	r.describeNetwork(seedlet.Status.Capabilities.NetworkPolicy, &status)
	sidecars := &corev1.ConfigMap{}
	if err := r.client.Get(ctx, r.Sidecars, sidecars); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	r.describeSidecars(sidecars.Data, &status)
	if status.Nodes, err = r.survey(ctx, seedlet.Spec, sidecars.Data); err != nil {
		return reconcile.Result{}, err
	}
	if wait := heartbeatInterval - r.Clock.Since(r.lastHeartbeat); wait > 0 && equality.Semantic.DeepEqual(status, seedlet.Status) {
		return reconcile.Result{RequeueAfter: min(wait, next)}, nil
	}
	seedlet.Status = status
	seedlet.Status.LastHeartbeatTime = metav1.NewTime(r.Clock.Now())
	if err := r.writes.UpdateStatus(ctx, r.client, seedlet); err != nil {
		return reconciler.Result(0, err)
	}
	r.lastHeartbeat = r.Clock.Now()
	return reconcile.Result{RequeueAfter: next}, nil
}

// exchangeLease passes the hub's answer to the lease server. It returns the challenge to publish, and the time until the next
// reconcile.
func (r *Reconciler) exchangeLease(seedlet *seedbed.Seedlet) (challenge string, next time.Duration) {
	if r.Leases != nil {
		r.Leases.ReadAnswer(seedlet.Annotations[fencing.Annotation])
		challenge, next = r.Leases.Challenge()
	}
	return challenge, reconciler.Soonest(next, heartbeatInterval)
}

// capabilities asks the API server on every reconcile, because an external runtime can install its CRDs at any time.
func (r *Reconciler) capabilities(ctx context.Context) (capabilities seedbed.Capabilities, err error) {
	capabilities = seedbed.Capabilities{SandboxRuntime: r.Runtime, Freeze: r.Freeze, Sleep: r.Sleep, Fence: r.Leases != nil}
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
	// The external controller parses this ConfigMap, so the seedlet only lists its keys.
	if r.Runtime == seedbed.SandboxRuntimeExternal {
		status.Capabilities.Runtimes, broken = slices.Sorted(maps.Keys(config)), nil
	}
	if status.Capabilities.Agent = r.Agent && !config.Has(agents.RuntimeAgent); status.Capabilities.Agent {
		status.Capabilities.Runtimes = append([]string{agents.RuntimeAgent}, status.Capabilities.Runtimes...)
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
