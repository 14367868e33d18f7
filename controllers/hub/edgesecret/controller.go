// Package edgesecret keeps the Secret seedbed-edge, which holds the key of hub/edge/keyring, and the certificate with which the edge calls the
// relays. So the edge needs no access to any other Secret. The hub creates it also without an edge, because a claim's envVars need the key.
package edgesecret

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update,namespace=seedbed-system

// Reconciler reconciles the Secret.
type Reconciler struct {
	// Namespace is the namespace that the hub runs in.
	Namespace string
	Relay     *relay.Relay

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	request := reconcile.Request{NamespacedName: client.ObjectKey{Namespace: r.Namespace, Name: seedbed.EdgeName}}
	return builder.ControllerManagedBy(mgr).
		Named("edge-secret").
		For(&corev1.Secret{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() == seedbed.EdgeName }))).
		WatchesRawSource(reconciler.Source(func(_ context.Context, queue reconciler.Queue) {
			r.Relay.AuthorityChanged.Subscribe(func(struct{}) { queue.Add(request) })
			queue.Add(request)
		})).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, secret, func() error {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		if len(secret.Data[keyring.Field]) == 0 {
			secret.Data[keyring.Field] = keyring.NewKey()
		}
		return r.Relay.CertifyEdge(secret)
	})
	return reconciler.Result(0, client.IgnoreAlreadyExists(err))
}
