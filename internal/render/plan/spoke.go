package plan

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/datacenter"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// SpokeSettings holds the inputs to a plan that only the spoke knows.
type SpokeSettings struct {
	Datacenter seedbed.PodSettings
	// ContentDigests holds the ContentDigest of each object in Plan.RolloutTriggers.
	ContentDigests map[seedbed.Reference]string
}

// PrepareForSpoke applies the spoke's settings to the plan's Pod templates. If owner is a copy with a binding, it also marks each object
// as belonging to that copy.
func (p *Plan) PrepareForSpoke(owner client.Object, kind schema.GroupVersionKind, spoke SpokeSettings) {
	digests := map[seedbed.Reference]string{}
	maps.Copy(digests, spoke.ContentDigests)
	for _, item := range p.Items {
		digests[seedbed.Reference{Kind: item.Kind(), Name: item.Object.GetName()}] = ContentDigest(item.Object)
	}
	b, bound := binding.Of(owner)
	for _, runner := range p.Runners() {
		pod := &runner.Template.Spec
		datacenter.Apply(pod, spoke.Datacenter)
		AwaitKubelet(pod)
		if cmp.Or(pod.ServiceAccountName, reference.DefaultAccount) == reference.DefaultAccount {
			pod.AutomountServiceAccountToken = new(false)
		}
		if b.Account != "" && reference.PullAccount(pod) == b.Account {
			pod.ImagePullSecrets = reference.LocalObjectReferences(b.PullSecrets)
		}
		if !runner.IsJob {
			annotateWithConfigDigest(runner.Template, digests)
		}
	}
	if !bound {
		return
	}
	for _, item := range p.Items {
		item.markAsOwned(owner, kind)
	}
}

// markAsOwned sets the labels, the annotation and the owner reference that tie the item's object to owner.
func (i *Item) markAsOwned(owner client.Object, kind schema.GroupVersionKind) {
	obj, ownerLabels := i.Object, labels.Set{seedbed.FleetLabel: owner.GetLabels()[seedbed.FleetLabel]}
	if i.Retained {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.MadeForAnnotation: client.ObjectKeyFromObject(owner).String()}))
	} else {
		ownerLabels[seedbed.BindingIDLabel] = owner.GetLabels()[seedbed.BindingIDLabel]
	}
	obj.SetLabels(labels.Merge(obj.GetLabels(), ownerLabels))
	// A PVC gets no owner reference, because it must be deleted only on the hub's request, and never by the garbage collector.
	if _, isPVC := obj.(*corev1.PersistentVolumeClaim); !isPVC && !i.Retained && obj.GetNamespace() != "" {
		obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)})
	}
	if runner, ok := RunnerOf(obj); ok {
		runner.Template.Labels = labels.Merge(runner.Template.Labels, ownerLabels)
		for n := range runner.PVCTemplates {
			runner.PVCTemplates[n].Labels = labels.Merge(runner.PVCTemplates[n].Labels, ownerLabels)
		}
	}
}

// Owns reports whether obj has the same binding id as the copy owner.
func Owns(owner, obj client.Object) bool {
	return obj.GetLabels()[seedbed.BindingIDLabel] == owner.GetLabels()[seedbed.BindingIDLabel]
}

// WasRetainedFor reports whether obj was created as a retained object by an application with the same namespace and name as owner.
func WasRetainedFor(owner, obj client.Object) bool {
	return obj.GetAnnotations()[seedbed.MadeForAnnotation] == client.ObjectKeyFromObject(owner).String()
}

// Manifest returns an object in the form in which it is applied or printed. The status of a typed object is removed.
func Manifest(obj client.Object) (*unstructured.Unstructured, error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		return custom.DeepCopy(), nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	delete(content, "status")
	return &unstructured.Unstructured{Object: content}, err
}

// AddFencing adds a warden to every Pod template, if the binding of the copy owner has the failover mode Fenced. Call it after
// PrepareForSpoke.
func (p *Plan) AddFencing(owner client.Object, options wardenpod.Options) error {
	b, _ := binding.Of(owner)
	if !b.Failover.Fenced() {
		return nil
	}
	for _, runner := range p.Runners() {
		pod := &corev1.Pod{Spec: runner.Template.Spec}
		if err := wardenpod.AddWithFencing(pod, options, b); err != nil {
			return err
		}
		runner.Template.Spec = pod.Spec
	}
	return nil
}
