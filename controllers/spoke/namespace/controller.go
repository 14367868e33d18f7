// Package namespace prepares each spoke namespace that the hub uses. It first creates the NetworkPolicies that isolate the
// workloads' Pods. It then gives the hub and the seedlet permissions for the namespace's ConfigMaps, Secrets and
// ServiceAccounts, so that they need no such permissions for the whole cluster.
package namespace

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,verbs=create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,resourceNames=seedbed-hub-supply,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames=seedbed-hub-supply,verbs=get;list;watch;bind

// Role is the name of the ClusterRole with those permissions, and of each RoleBinding to it.
const Role = "seedbed-hub-supply"

const seedletAccount = "seedbed-seedlet"

// Reconciler reconciles a spoke's namespaces.
type Reconciler struct {
	// Namespace is the seedlet's own namespace, which holds the hub's ServiceAccount.
	Namespace string
	// Isolation configures the NetworkPolicies. If it is nil, the controller creates none.
	Isolation *isolation.Options

	client client.Client
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	r.client = mgr.GetClient()
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, ruleIndex, func(pod client.Object) []string { return []string{strconv.FormatBool(hasRule(pod))} }); err != nil {
		return err
	}
	itsNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: obj.GetNamespace()}}}
	})
	return builder.ControllerManagedBy(mgr).
		Named("grant").
		For(&corev1.Namespace{}).
		Watches(&rbacv1.RoleBinding{}, itsNamespace).
		Watches(&networkingv1.NetworkPolicy{}, itsNamespace).
		Watches(&corev1.Pod{}, itsNamespace, builder.WithPredicates(ruleChanged)).
		WithOptions(reconciler.Options(4)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	namespace, binding := &corev1.Namespace{}, &rbacv1.RoleBinding{}
	if err := r.client.Get(ctx, req.NamespacedName, namespace); err != nil || namespace.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.isolate(ctx, namespace); err != nil {
		return reconciler.Result(0, err)
	}
	used := workload.NamespaceAllowsHub(namespace)
	err := r.client.Get(ctx, client.ObjectKey{Namespace: req.Name, Name: Role}, binding)
	switch {
	case apierrors.IsNotFound(err) && used:
		err = r.bind(ctx, req.Name)
	case apierrors.IsNotFound(err):
		err = nil
	case err == nil && !used && binding.RoleRef.Name == Role && len(binding.OwnerReferences) > 0:
		err = r.client.Delete(ctx, binding, client.Preconditions{UID: &binding.UID})
	}
	return reconciler.Result(0, err)
}

func (r *Reconciler) bind(ctx context.Context, namespace string) error {
	role := &rbacv1.ClusterRole{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: Role}, role); err != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Role},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: Role},
		Subjects: []rbacv1.Subject{
			{Kind: rbacv1.ServiceAccountKind, Namespace: r.Namespace, Name: credential.AccountName},
			{Kind: rbacv1.ServiceAccountKind, Namespace: r.Namespace, Name: seedletAccount},
		},
	}
	// The ClusterRole owns the RoleBinding, so uninstalling the chart deletes both.
	if err := controllerutil.SetOwnerReference(role, binding, r.client.Scheme()); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.client.Create(ctx, binding))
}
