package workload

import (
	"maps"
	"slices"
	"strings"
	"time"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// DataOf describes, for use in messages, the data that is lost if the workload's copy is deleted from its Seed. It returns "" if
// there is no such data. All code that asks what data a workload holds must use DataOf. It considers both what the spoke has
// reported, and what the owner has ever asked to keep there.
func DataOf(w Workload, b binding.Binding, now time.Time) string {
	var parts []string
	switch status := w.Status(); {
	case len(status.VolumeClaims) > 0:
		parts = append(parts, "volumes ("+progress.Some(slices.Sorted(maps.Keys(status.VolumeClaims)))+")")
	case MayHavePVCs(w, b):
		parts = append(parts, "volumes")
	}
	switch pausable, ok := w.(Pausable); {
	case !ok, w.Finished():
	case pausable.Frozen():
		parts = append(parts, "frozen state")
	case b.Data.PersistentContents && !pausable.PausedWithoutPod(now):
		parts = append(parts, "memory and files (spec.persistentContents)")
	}
	return strings.Join(parts, " and ")
}

// MayHavePVCs reports whether a workload may have PVCs on its Seed, even if its status does not show them yet.
func MayHavePVCs(w Workload, b binding.Binding) bool { return b.Data.Volumes || reportsPVCs(w) }

// HasRun reports whether a workload may have run on its Seed. All code that asks this must use HasRun, because only a workload
// that has not run is moved without an admin's request. After a restore or an interruption, the PVCs may be older than the status
// that the hub has, and so may have been written to.
func HasRun(w Workload, b binding.Binding) bool {
	return w.StartState() == Started || (b.Data.Volumes && (b.Restored || b.Interruptions > 0))
}

// WithRequestedData returns b with its Data set to what a spec with the given demand asks for. Volumes is never cleared, because PVCs
// remain after their templates are removed from the spec.
func WithRequestedData(b binding.Binding, demand Demand) binding.Binding {
	b.Data = seedbed.Data{Volumes: b.Data.Volumes || demand.Volumes, PersistentContents: demand.Freeze}
	return b
}

// ObservedData returns the binding's Data, corrected by what the copy c shows. It clears a field only if the copy has the admitted
// spec, because any other spec may be about to change.
func ObservedData(c Workload, b binding.Binding) seedbed.Data {
	data, current := b.Data, HasRevision(c, b.Revision)
	data.Volumes = data.Volumes || reportsPVCs(c)
	if asSandbox, ok := c.(sandbox); ok {
		data.Volumes = data.Volumes || len(asSandbox.obj.Spec.VolumeClaimTemplates) > 0
		data.PersistentContents = sandboxpod.FreezesOnPause(asSandbox.obj) || (data.PersistentContents && !current)
	} else if data.Volumes && !reportsPVCs(c) && current && c.RolledOut() {
		// The owner may have deleted the application's last PVC.
		requirements, err := c.Requirements()
		data.Volumes = err != nil || requirements.Demand.Volumes
	}
	return data
}

func reportsPVCs(w Workload) bool {
	status := w.Status()
	return len(status.VolumeClaims) > 0 || status.Condition(seedbed.ApplicationDataKept) != nil
}
