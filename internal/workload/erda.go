package workload

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/erdaplan"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Erdas is the kind Erda.
var Erdas Kind = &applicationKind{
	kind: erda.GroupVersion.WithKind(erda.Kind).GroupKind(), object: &erda.Erda{}, list: &erda.ErdaList{},
	wrap: func(obj client.Object) Workload {
		e := obj.(*erda.Erda)
		return erdaApp{application{e, &e.Status.ApplicationStatus, &e.Unreadable}, e}
	},
}

type erdaApp struct {
	application
	obj *erda.Erda
}

func (e erdaApp) Plan(existing plan.Mounts) (*plan.Plan, error) {
	return erdaplan.Render(e.obj, existing)
}
func (e erdaApp) Requirements() (Requirements, error) { return needsOf(e) }
func (e erdaApp) Revision() string                    { return e.revision(digest.Of(&e.obj.Spec)) }
func (e erdaApp) TakeSpec(from Workload, _ ...string) {
	e.obj.Spec = *from.(erdaApp).obj.Spec.DeepCopy()
}

func (e erdaApp) SetProgress(progress seedbed.ApplicationStatus) {
	e.obj.Status = erdaplan.Status(e.obj, progress)
}

// TakeStatus keeps no more entries than a spec can have.
func (e erdaApp) TakeStatus(from Workload) {
	const most = 100
	theirs, components := &from.(erdaApp).obj.Status, 0
	state := func(s seedbed.State) seedbed.State { return seedbed.State(text.Clip(string(s), maxName)) }
	status := erda.Status{}
	for _, app := range theirs.Applications[:min(len(theirs.Applications), most)] {
		taken := erda.ApplicationStatus{Name: text.Clip(app.Name, maxName), Status: state(app.Status), Components: []erda.ComponentStatus{}}
		for _, component := range app.Components[:min(len(app.Components), most-components)] {
			taken.Components = append(taken.Components, erda.ComponentStatus{Name: text.Clip(component.Name, maxName), Status: state(component.Status)})
		}
		status.Applications, components = append(status.Applications, taken), components+len(taken.Components)
	}
	status.Jobs = map[string]seedbed.State{}
	for _, name := range slices.Sorted(maps.Keys(theirs.Jobs))[:min(len(theirs.Jobs), most)] {
		status.Jobs[text.Clip(name, maxName)] = state(theirs.Jobs[name])
	}
	e.obj.Status = status
}
