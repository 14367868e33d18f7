// Package gatewaycert creates and renews the gateway's serving certificate, and sets the CA bundle of the gateway's APIService so
// that the hub's API server trusts the certificate. The gateway itself is in hub/gateway.
package gatewaycert

import (
	"bytes"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/gateway"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update,namespace=seedbed-system
// +kubebuilder:rbac:groups=apiregistration.k8s.io,resources=apiservices,resourceNames=v1alpha1.access.seedbed.dev,verbs=get;list;watch;patch

// Reconciler reconciles the gateway's Secret and its APIService.
type Reconciler struct {
	// Namespace is the namespace that the hub runs in.
	Namespace string
	Clock     clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	enqueueSecret := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		if name := obj.GetName(); name != seedbed.GatewayName && name != seedbed.GatewayAPIService {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: r.Namespace, Name: seedbed.GatewayName}}}
	})
	return builder.ControllerManagedBy(mgr).
		Named("certificate").
		Watches(&corev1.Secret{}, enqueueSecret).
		Watches(&apiregistrationv1.APIService{}, enqueueSecret).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	service := &apiregistrationv1.APIService{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: seedbed.GatewayAPIService}, service); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, secret, func() (err error) {
		secret.Data, err = gateway.Certificates(secret.Data).Renew(req.Name+"."+req.Namespace+".svc", r.Clock.Now())
		return errors.Join(err, controllerutil.SetOwnerReference(service, secret, r.client.Scheme()))
	})
	if bundle := gateway.Certificates(secret.Data).Bundle(); err == nil && !bytes.Equal(service.Spec.CABundle, bundle) {
		before := client.MergeFrom(service.DeepCopy())
		service.Spec.CABundle = bundle
		err = r.client.Patch(ctx, service, before)
	}
	return reconciler.Result(time.Hour, client.IgnoreAlreadyExists(err))
}
