package workload

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspecplan"
)

// PodSpecApps is the kind PodSpecApp.
var PodSpecApps Kind = &applicationKind{
	kind: seedbed.GroupVersion.WithKind(seedbed.PodSpecAppKind).GroupKind(), object: &seedbed.PodSpecApp{}, list: &seedbed.PodSpecAppList{},
	wrap: func(obj client.Object) Workload {
		app := obj.(*seedbed.PodSpecApp)
		return podSpecApp{application{app, &app.Status, &app.Unreadable}, app}
	},
}

type podSpecApp struct {
	application
	obj *seedbed.PodSpecApp
}

// Plan ignores the existing mounts, because a pod spec names each of its PVCs itself.
func (p podSpecApp) Plan(plan.Mounts) (*plan.Plan, error) { return podspecplan.Render(p.obj) }
func (p podSpecApp) Requirements() (Requirements, error)  { return requirementsOf(p) }
func (p podSpecApp) Revision() string                     { return p.revision(digest.Of(&p.obj.Spec)) }
func (p podSpecApp) SetSpecFrom(from Workload, _ ...string) {
	p.obj.Spec = *from.(podSpecApp).obj.Spec.DeepCopy()
}

func (p podSpecApp) SetProgress(progress seedbed.ApplicationStatus) { p.obj.Status = progress }

// SetStatusFrom only clears the status. SetStatus sets every field that the hub shows, and the list of rendered objects stays on the
// spoke.
func (p podSpecApp) SetStatusFrom(Workload) { p.obj.Status = seedbed.ApplicationStatus{} }
