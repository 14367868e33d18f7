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

// SpokeSettings is what a spoke adds to a plan.
type SpokeSettings struct {
	Datacenter seedbed.PodSettings
	// Contents has the Content of each object that the plan follows.
	Contents map[seedbed.Reference]string
}

// Settle fits the plan to its spoke, and marks each object as the copy's own.
func (p *Plan) Settle(owner client.Object, kind schema.GroupVersionKind, spoke SpokeSettings) {
	contents := map[seedbed.Reference]string{}
	maps.Copy(contents, spoke.Contents)
	for _, item := range p.Items {
		contents[seedbed.Reference{Kind: item.Kind(), Name: item.Object.GetName()}] = Content(item.Object)
	}
	b, bound := binding.Of(owner)
	for _, runner := range p.Runners() {
		pod := &runner.Template.Spec
		datacenter.Apply(pod, spoke.Datacenter)
		if cmp.Or(pod.ServiceAccountName, reference.DefaultAccount) == reference.DefaultAccount {
			pod.AutomountServiceAccountToken = new(false)
		}
		if b.Account != "" && reference.PullAccount(pod) == b.Account {
			pod.ImagePullSecrets = reference.Local(b.PullSecrets)
		}
		if !runner.Once {
			stamp(runner.Template, contents)
		}
	}
	if !bound {
		return
	}
	for _, item := range p.Items {
		item.mark(owner, kind)
	}
}

func (i *Item) mark(owner client.Object, kind schema.GroupVersionKind) {
	obj, marks := i.Object, labels.Set{seedbed.FleetLabel: owner.GetLabels()[seedbed.FleetLabel]}
	if i.Lasting {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.MadeForAnnotation: client.ObjectKeyFromObject(owner).String()}))
	} else {
		marks[seedbed.BindingIDLabel] = owner.GetLabels()[seedbed.BindingIDLabel]
	}
	obj.SetLabels(labels.Merge(obj.GetLabels(), marks))
	// Only the hub's order deletes a claim.
	if _, isClaim := obj.(*corev1.PersistentVolumeClaim); !isClaim && !i.Lasting && obj.GetNamespace() != "" {
		obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)})
	}
	if runner, ok := RunnerOf(obj); ok {
		runner.Template.Labels = labels.Merge(runner.Template.Labels, marks)
		for n := range runner.Claims {
			runner.Claims[n].Labels = labels.Merge(runner.Claims[n].Labels, marks)
		}
	}
}

// Owns reports whether an object bears the id of the copy's binding.
func Owns(owner, obj client.Object) bool {
	return obj.GetLabels()[seedbed.BindingIDLabel] == owner.GetLabels()[seedbed.BindingIDLabel]
}

// Inherits reports whether an object was made to outlast an application of the copy's namespace and name.
func Inherits(owner, obj client.Object) bool {
	return obj.GetAnnotations()[seedbed.MadeForAnnotation] == client.ObjectKeyFromObject(owner).String()
}

// Manifest returns an object as it is applied, or printed.
func Manifest(obj client.Object) (*unstructured.Unstructured, error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		return custom.DeepCopy(), nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	delete(content, "status")
	return &unstructured.Unstructured{Object: content}, err
}

// Fence gives every Pod a warden, if the copy's binding is Fenced. It comes after Settle.
func (p *Plan) Fence(owner client.Object, options wardenpod.Options) error {
	b, _ := binding.Of(owner)
	if !b.Failover.Fenced() {
		return nil
	}
	for _, runner := range p.Runners() {
		pod := &corev1.Pod{Spec: runner.Template.Spec}
		if err := wardenpod.Fence(pod, options, b); err != nil {
			return err
		}
		runner.Template.Spec = pod.Spec
	}
	return nil
}
