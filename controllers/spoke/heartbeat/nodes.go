package heartbeat

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/sidecar"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
)

// +kubebuilder:rbac:groups="",resources=nodes;pods,verbs=list;watch
// +kubebuilder:rbac:groups=node.k8s.io,resources=runtimeclasses,verbs=list;watch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch
// +kubebuilder:rbac:groups=scheduling.k8s.io,resources=priorityclasses,verbs=list;watch

// surveyInterval is the shortest time between two surveys that changes of nodes and Pods trigger.
const surveyInterval = time.Second

// watchNodes starts a second cache, for nodes and all Pods, because the manager's cache holds only the fleet's Pods.
func (r *Reconciler) watchNodes(mgr manager.Manager) ([]source.Source, error) {
	onNodes := fields.ParseSelectorOrDie("spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed")
	everything, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = mgr.GetScheme(), mgr.GetHTTPClient()
		o.Cache = cache.Options{DefaultTransform: stripForSurvey, ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Field: onNodes, Transform: stripForSurvey}}}
	})
	if err != nil {
		return nil, err
	}
	r.nodes = everything.GetCache()
	soon := func(queue reconciler.Queue) { queue.AddAfter(reconcile.Request{NamespacedName: key}, surveyInterval) }
	changed := handler.Funcs{
		CreateFunc: func(_ context.Context, _ event.CreateEvent, queue reconciler.Queue) { soon(queue) },
		DeleteFunc: func(_ context.Context, _ event.DeleteEvent, queue reconciler.Queue) { soon(queue) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
			old := e.ObjectOld.DeepCopyObject().(client.Object)
			old.SetResourceVersion(e.ObjectNew.GetResourceVersion())
			if !equality.Semantic.DeepEqual(old, e.ObjectNew) {
				soon(queue)
			}
		},
	}
	var sources []source.Source
	for _, obj := range []client.Object{&corev1.Node{}, &corev1.Pod{}, &nodev1.RuntimeClass{}, &storagev1.StorageClass{}, &schedulingv1.PriorityClass{}} {
		sources = append(sources, source.Kind(everything.GetCache(), obj, handler.EventHandler(changed)))
	}
	return sources, mgr.Add(everything)
}

// stripForSurvey strips a Pod or a Node down to the fields that a survey reads. It is idempotent, as a cache transform must be.
func stripForSurvey(item any) (any, error) {
	identity := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
	}
	switch obj := item.(type) {
	case *corev1.Pod:
		requests := resourcehelper.PodRequests(obj, resourcehelper.PodResourcesOptions{UseStatusResources: true})
		pod := &corev1.Pod{ObjectMeta: identity(obj.ObjectMeta), Spec: corev1.PodSpec{NodeName: obj.Spec.NodeName, Priority: obj.Spec.Priority, Overhead: requests}}
		if id := obj.Labels[seedbed.BindingIDLabel]; id != "" {
			pod.Labels = map[string]string{seedbed.BindingIDLabel: id}
		}
		return pod, nil
	case *corev1.Node:
		node := &corev1.Node{ObjectMeta: identity(obj.ObjectMeta), Spec: obj.Spec, Status: corev1.NodeStatus{Allocatable: obj.Status.Allocatable}}
		node.Labels = obj.Labels
		for _, condition := range obj.Status.Conditions {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: condition.Type, Status: condition.Status})
		}
		return node, nil
	}
	return item, nil
}

func (r *Reconciler) survey(ctx context.Context, spec seedbed.SeedletSpec, sidecars sidecar.Config) (*seedbed.NodeReport, error) {
	nodes, pods, runtimes, storage := &corev1.NodeList{}, &corev1.PodList{}, &nodev1.RuntimeClassList{}, &storagev1.StorageClassList{}
	priorities := &schedulingv1.PriorityClassList{}
	for _, list := range []client.ObjectList{nodes, pods, runtimes, storage, priorities} {
		if err := r.nodes.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	return capacity.Survey(capacity.Spoke{
		Datacenters: spec.Datacenters, Nodes: nodes.Items, Pods: pods.Items,
		RuntimeClasses: runtimes.Items, StorageClasses: storage.Items, PriorityClasses: priorities.Items, Sidecars: sidecars.Requests(),
	}), nil
}
