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

// DataOf names, for people, the data that goes when the workload's copy is removed from its Seed. It is empty
// if there is none. It is the one answer to "what data does this workload hold?", and goes both by what the
// spoke has reported and by what the owner has ever asked to keep there.
func DataOf(w Workload, b binding.Binding, now time.Time) string {
	var parts []string
	switch status := w.Status(); {
	case len(status.VolumeClaims) > 0:
		parts = append(parts, "volumes ("+progress.Some(slices.Sorted(maps.Keys(status.VolumeClaims)))+")")
	case HasVolumes(w, b):
		parts = append(parts, "volumes")
	}
	switch pausable, ok := w.(Pausable); {
	case !ok, w.Finished():
	case pausable.Frozen():
		parts = append(parts, "frozen state")
	case b.Data.PersistentContents && !pausable.Idle(now):
		parts = append(parts, "memory and files (spec.persistentContents)")
	}
	return strings.Join(parts, " and ")
}

// HasVolumes reports whether a workload may have claims on its Seed. Its status need not show them yet.
func HasVolumes(w Workload, b binding.Binding) bool { return b.Data.Volumes || reportsVolumes(w) }

// HasRun is the one answer to "may this workload have run on its Seed?". Only one that has not is moved unasked.
// Volumes that are older than what the hub knows of the copy may have been written to.
func HasRun(w Workload, b binding.Binding) bool {
	return w.Start() == Started || (b.Data.Volumes && (b.Restored || b.Interruptions > 0))
}

// AskingFor returns b with the data that a spec of that demand asks for. Claims outlive their templates, so Volumes stays set.
func AskingFor(b binding.Binding, demand Demand) binding.Binding {
	b.Data = seedbed.Data{Volumes: b.Data.Volumes || demand.Volumes, PersistentContents: demand.Freeze}
	return b
}

// DataSeenOn returns the binding's Data, corrected by what its copy shows. It clears a
// field only if the copy has the admitted spec, since any other may be about to change.
func DataSeenOn(c Workload, b binding.Binding) seedbed.Data {
	data, current := b.Data, HoldsRevision(c, b.Revision)
	data.Volumes = data.Volumes || reportsVolumes(c)
	if box, ok := c.(sandbox); ok {
		data.Volumes = data.Volumes || len(box.obj.Spec.VolumeClaimTemplates) > 0
		data.PersistentContents = sandboxpod.Freezes(box.obj) || (data.PersistentContents && !current)
	} else if data.Volumes && !reportsVolumes(c) && current && c.Applied() { // the owner may have deleted the last claim
		needs, err := c.Requirements()
		data.Volumes = err != nil || needs.Demand.Volumes
	}
	return data
}

func reportsVolumes(w Workload) bool {
	status := w.Status()
	return len(status.VolumeClaims) > 0 || status.Condition(seedbed.ApplicationDataKept) != nil
}
