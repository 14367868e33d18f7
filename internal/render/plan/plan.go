// Package plan is what a renderer makes of an application: objects, in the order in
// which a seedlet applies them. It is pure.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/validate"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Limits on one application.
const (
	MaxObjects = 500
	MaxPods    = 1000
)

// Stage says when an object is applied.
type Stage int

// The stages.
const (
	// Before holds Jobs that must complete first, and what they use.
	Before Stage = iota
	Main
	// After begins once all of Main is ready.
	After
)

// Item is one object.
type Item struct {
	Object client.Object
	Stage  Stage
	// Field is the part of the spec that asks for it.
	Field string
	// Lasting means that it outlives the application.
	Lasting bool
	// Definition names the CRD of a custom resource.
	Definition string
}

// Kind is that of the object.
func (i *Item) Kind() string { return i.Object.GetObjectKind().GroupVersionKind().Kind }

// Note names a field that is accepted, and does not have the effect that it asks for.
type Note struct{ Field, Why string }

func (n Note) String() string { return n.Field + ": " + n.Why }

// Plan is all that an application becomes.
type Plan struct {
	Items []*Item
	Notes []Note
	// Followed lists ConfigMaps and Secrets that it does not make, and whose changes roll its Pods.
	Followed []seedbed.Reference
}

// Builder gathers a Plan, and all that is wrong with the spec.
type Builder struct {
	plan Plan
	errs field.ErrorList
	// added finds an item by its kind and name.
	added map[string]*Item
}

// Add appends an object. One that the plan has already must be the same again.
func (b *Builder) Add(stage Stage, path *field.Path, obj client.Object) *Item {
	if kind, err := apiutil.GVKForObject(obj, scheme.Scheme); err == nil { // a custom resource brings its own
		obj.GetObjectKind().SetGroupVersionKind(kind)
	}
	item := &Item{Object: obj, Stage: stage, Field: path.String()}
	key := obj.GetObjectKind().GroupVersionKind().GroupKind().String() + "/" + obj.GetName()
	if first := b.added[key]; first != nil {
		if obj.GetName() != "" && !equality.Semantic.DeepEqual(first.Object, obj) {
			b.Refuse(field.Invalid(path, obj.GetName(), fmt.Sprintf("%s makes another %s of this name", first.Field, item.Kind())))
		}
		return first
	}
	if b.added == nil {
		b.added = map[string]*Item{}
	}
	b.added[key], b.plan.Items = item, append(b.plan.Items, item)
	return item
}

// Note adds one.
func (b *Builder) Note(where, why string) { b.plan.Notes = append(b.plan.Notes, Note{where, why}) }

// Follow has changes to a ConfigMap or Secret roll the Pods that use it.
func (b *Builder) Follow(ref seedbed.Reference) {
	b.plan.Followed = reference.Add(b.plan.Followed, ref)
}

// Refuse records what is wrong.
func (b *Builder) Refuse(errs ...*field.Error) { b.errs = validate.Cap(append(b.errs, errs...)) }

// Plan returns the plan, or the errors.
func (b *Builder) Plan() (*Plan, error) {
	p, whole := &b.plan, field.NewPath("spec")
	pods := 0
	for _, runner := range p.Runners() {
		pods += int(runner.Replicas)
	}
	if len(p.Items) > MaxObjects {
		b.Refuse(field.Forbidden(whole, fmt.Sprintf("it makes %d objects, and the limit is %d", len(p.Items), MaxObjects)))
	}
	if pods > MaxPods {
		b.Refuse(field.Forbidden(whole, fmt.Sprintf("it makes %d Pods, and the limit is %d", pods, MaxPods)))
	}
	if len(b.errs) > 0 {
		return nil, b.errs.ToAggregate()
	}
	slices.SortStableFunc(p.Items, func(a, b *Item) int { return cmp.Compare(a.Stage, b.Stage) })
	p.Followed = reference.Without(p.Followed, p.made())
	return p, nil
}

// Runners returns the objects that run Pods.
func (p *Plan) Runners() (runners []Runner) {
	for _, item := range p.Items {
		if runner, ok := RunnerOf(item.Object); ok {
			runners = append(runners, runner)
		}
	}
	return runners
}

// Powers names the kinds in the plan that give power over a spoke.
func (p *Plan) Powers() []string {
	kinds := sets.New[string]()
	for _, item := range p.Items {
		if IsPower(item.Object.GetObjectKind().GroupVersionKind().GroupKind()) || item.Definition != "" {
			kinds.Insert(item.Kind())
		}
	}
	return sets.List(kinds)
}

// IsPower reports whether a kind is beyond those that any application may make.
func IsPower(kind schema.GroupKind) bool {
	return !slices.Contains([]string{corev1.GroupName, appsv1.GroupName, batchv1.GroupName, networkingv1.GroupName}, kind.Group)
}
