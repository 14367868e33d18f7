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
func (e erdaApp) Requirements() (Requirements, error) { return requirementsOf(e) }
func (e erdaApp) Revision() string                    { return e.revision(digest.Of(&e.obj.Spec)) }
func (e erdaApp) SetSpecFrom(from Workload, _ ...string) {
	e.obj.Spec = *from.(erdaApp).obj.Spec.DeepCopy()
}

func (e erdaApp) SetProgress(progress seedbed.ApplicationStatus) {
	e.obj.Status = erdaplan.Status(e.obj, progress)
}

// SetStatusFrom keeps no more applications, components and jobs than a spec can have.
func (e erdaApp) SetStatusFrom(from Workload) {
	const maxEntries = 100
	source, components := &from.(erdaApp).obj.Status, 0
	clipState := func(s seedbed.State) seedbed.State { return seedbed.State(text.Clip(string(s), maxNameLength)) }
	status := erda.Status{}
	for _, app := range source.Applications[:min(len(source.Applications), maxEntries)] {
		bounded := erda.ApplicationStatus{Name: text.Clip(app.Name, maxNameLength), Status: clipState(app.Status), Components: []erda.ComponentStatus{}}
		for _, component := range app.Components[:min(len(app.Components), maxEntries-components)] {
			bounded.Components = append(bounded.Components, erda.ComponentStatus{Name: text.Clip(component.Name, maxNameLength), Status: clipState(component.Status)})
		}
		status.Applications = append(status.Applications, bounded)
		components += len(bounded.Components)
	}
	status.Jobs = map[string]seedbed.State{}
	for _, name := range slices.Sorted(maps.Keys(source.Jobs))[:min(len(source.Jobs), maxEntries)] {
		status.Jobs[text.Clip(name, maxNameLength)] = clipState(source.Jobs[name])
	}
	e.obj.Status = status
}
