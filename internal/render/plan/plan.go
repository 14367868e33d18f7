// Package plan defines the result of rendering an application: its objects, in the order in which the seedlet applies them. The
// packages erdaplan and podspecplan build plans, and controllers/spoke/application applies them. This package makes no API
// calls.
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

// These limits apply to each application.
const (
	MaxObjects = 500
	MaxPods    = 1000
)

// Stage says when an object is applied.
type Stage int

// The stages are applied in this order.
const (
	// Before holds the Jobs that must complete first, and the objects that those Jobs use.
	Before Stage = iota
	// Main holds all objects that are in no other stage.
	Main
	// After holds the objects that are applied once all objects of Main are ready.
	After
)

// Item is one object of a plan.
type Item struct {
	Object client.Object
	Stage  Stage
	// Field is the path of the field in the application's spec from which the object was rendered.
	Field string
	// Retained means that the object is kept when the application is deleted.
	Retained bool
	// CRDName is the name of the object's CRD, if the object is a custom resource.
	CRDName string
}

// Kind returns the kind of the item's object.
func (i *Item) Kind() string { return i.Object.GetObjectKind().GroupVersionKind().Kind }

// Note names a field that is accepted but is not applied as written, and says why.
type Note struct{ Field, Why string }

func (n Note) String() string { return n.Field + ": " + n.Why }

// Plan holds all the objects that an application is rendered into.
type Plan struct {
	Items []*Item
	Notes []Note
	// RolloutTriggers lists ConfigMaps and Secrets that are not part of the plan, but whose changes trigger a rollout of the Pods that
	// use them.
	RolloutTriggers []seedbed.Reference
}

// Builder collects the items and notes of a Plan, and the errors in the application's spec. The zero value is ready to use.
type Builder struct {
	plan Plan
	errs field.ErrorList
	// added indexes the items by group, kind and name.
	added map[string]*Item
}

// Add adds an object to the plan, and returns its item. If the plan already has an object of the same kind and name, Add
// returns the existing item, and records an error if the two objects differ.
func (b *Builder) Add(stage Stage, path *field.Path, obj client.Object) *Item {
	// A custom resource is not in the scheme, but already has its kind set.
	if kind, err := apiutil.GVKForObject(obj, scheme.Scheme); err == nil {
		obj.GetObjectKind().SetGroupVersionKind(kind)
	}
	item := &Item{Object: obj, Stage: stage, Field: path.String()}
	key := obj.GetObjectKind().GroupVersionKind().GroupKind().String() + "/" + obj.GetName()
	if existing := b.added[key]; existing != nil {
		if obj.GetName() != "" && !equality.Semantic.DeepEqual(existing.Object, obj) {
			b.AddErrors(field.Invalid(path, obj.GetName(), fmt.Sprintf("%s creates a different %s with this name", existing.Field, item.Kind())))
		}
		return existing
	}
	if b.added == nil {
		b.added = map[string]*Item{}
	}
	b.added[key] = item
	b.plan.Items = append(b.plan.Items, item)
	return item
}

// AddNote records that a field is not applied as written.
func (b *Builder) AddNote(where, why string) { b.plan.Notes = append(b.plan.Notes, Note{where, why}) }

// RollOnChange makes each change to a ConfigMap or Secret trigger a rollout of the Pods that use it.
func (b *Builder) RollOnChange(ref seedbed.Reference) {
	b.plan.RolloutTriggers = reference.Add(b.plan.RolloutTriggers, ref)
}

// AddErrors records errors in the spec.
func (b *Builder) AddErrors(errs ...*field.Error) {
	b.errs = validate.Truncate(append(b.errs, errs...))
}

// Plan returns the finished plan. It fails if errors were recorded, or if the plan exceeds a limit.
func (b *Builder) Plan() (*Plan, error) {
	p, specPath := &b.plan, field.NewPath("spec")
	pods := 0
	for _, runner := range p.Runners() {
		pods += int(runner.Replicas)
	}
	if len(p.Items) > MaxObjects {
		b.AddErrors(field.Forbidden(specPath, fmt.Sprintf("the application has %d objects, and the limit is %d", len(p.Items), MaxObjects)))
	}
	if pods > MaxPods {
		b.AddErrors(field.Forbidden(specPath, fmt.Sprintf("the application has %d Pods, and the limit is %d", pods, MaxPods)))
	}
	if len(b.errs) > 0 {
		return nil, b.errs.ToAggregate()
	}
	slices.SortStableFunc(p.Items, func(a, b *Item) int { return cmp.Compare(a.Stage, b.Stage) })
	p.RolloutTriggers = reference.Without(p.RolloutTriggers, p.provided())
	return p, nil
}

// Runners returns a Runner for each of the plan's objects that runs Pods.
func (p *Plan) Runners() (runners []Runner) {
	for _, item := range p.Items {
		if runner, ok := RunnerOf(item.Object); ok {
			runners = append(runners, runner)
		}
	}
	return runners
}

// KindsNeedingTrust returns the kinds in the plan that can give control over a spoke. Only a namespace that the spoke trusts may create
// them.
func (p *Plan) KindsNeedingTrust() []string {
	kinds := sets.New[string]()
	for _, item := range p.Items {
		if NeedsTrust(item.Object.GetObjectKind().GroupVersionKind().GroupKind()) || item.CRDName != "" {
			kinds.Insert(item.Kind())
		}
	}
	return sets.List(kinds)
}

// NeedsTrust reports whether an application needs the spoke's trust to create objects of a kind. Any application may use the API
// groups core, apps, batch and networking.
func NeedsTrust(kind schema.GroupKind) bool {
	return !slices.Contains([]string{corev1.GroupName, appsv1.GroupName, batchv1.GroupName, networkingv1.GroupName}, kind.Group)
}
