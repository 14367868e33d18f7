// Package rollout decides which of an application's objects must be applied or pruned, and computes the application's status
// from them. It makes no API calls. controllers/spoke/application carries out its decisions.
package rollout

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// Part is one object of an application in three versions: as rendered, as recorded in the status, and as it exists on the
// spoke.
type Part struct {
	seedbed.AppliedObject
	// Item is the rendered object. It is nil if only an earlier spec had this object.
	Item *plan.Item
	// Live is the object on the spoke. It is nil if the object does not exist, or has not been read.
	Live client.Object

	wanted string
	// drifted means that the live object is missing, or that someone else has changed it.
	drifted bool
}

// Parts are an application's objects, in the order in which they are applied.
type Parts []*Part

// Match pairs the rendered items with the recorded objects. Recorded objects that have no item come last.
func Match(items []*plan.Item, record []seedbed.AppliedObject) (parts Parts) {
	record = slices.Clone(record)
	for _, item := range items {
		kind := item.Object.GetObjectKind().GroupVersionKind()
		part := &Part{Item: item, wanted: digest.Of(item.Object)}
		if at := slices.IndexFunc(record, func(old seedbed.AppliedObject) bool {
			return schema.FromAPIVersionAndKind(old.APIVersion, old.Kind).GroupKind() == kind.GroupKind() && old.Name == item.Object.GetName()
		}); at >= 0 {
			part.AppliedObject = record[at]
			record = slices.Delete(record, at, at+1)
		}
		part.APIVersion, part.Kind = kind.ToAPIVersionAndKind()
		part.Namespace, part.Name = item.Object.GetNamespace(), item.Object.GetName()
		parts = append(parts, part)
	}
	for _, old := range record {
		parts = append(parts, &Part{AppliedObject: old})
	}
	return parts
}

// Record returns the list of objects to store in the status.
func (parts Parts) Record() (record []seedbed.AppliedObject) {
	for _, part := range parts {
		record = append(record, part.AppliedObject)
	}
	return record
}

// GroupVersionKind returns the object's group, version and kind.
func (p *Part) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(p.APIVersion, p.Kind)
}

// Key returns the object's namespace and name.
func (p *Part) Key() client.ObjectKey { return client.ObjectKey{Namespace: p.Namespace, Name: p.Name} }

func (p *Part) String() string { return p.Kind + " " + p.Name }

// Is reports whether the object has one of these kinds. A custom resource that reuses a built-in kind's name does not match.
func (p *Part) Is(kinds ...string) bool {
	return slices.Contains(kinds, p.Kind) && scheme.Scheme.Recognizes(p.GroupVersionKind())
}

// Unchanged reports whether the live object is as the seedlet last applied it.
func (p *Part) Unchanged(live client.Object) bool { return p.Version == p.versionOf(live) }

// versionOf returns a version of the object that a status update does not change. For a Job or a PVC it is only the UID,
// because the seedlet never reverts a change to those.
func (p *Part) versionOf(live client.Object) string {
	switch {
	case p.Is("Job", "PersistentVolumeClaim"):
		return string(live.GetUID())
	case live.GetGeneration() > 0:
		return fmt.Sprintf("%s/%d", live.GetUID(), live.GetGeneration())
	}
	return live.GetResourceVersion()
}

// Observe records the live object, which is nil if it does not exist.
func (p *Part) Observe(live client.Object) {
	if live != nil && p.yields() {
		p.Version = p.versionOf(live)
	}
	p.Live, p.drifted = live, live == nil || !p.Unchanged(live)
	p.updateState()
}

// Applied records the live object that resulted from applying the item.
func (p *Part) Applied(live client.Object) {
	if p.Digest != p.wanted {
		p.State = ""
	}
	p.Digest, p.Version = p.wanted, p.versionOf(live)
	p.Observe(live)
}

// Changed reports whether the rendered object differs from what was last applied.
func (p *Part) Changed() bool { return p.Item != nil && p.Digest != p.wanted }

// Due reports whether the item must be applied. A finished Job is not run again just because it was deleted.
func (p *Part) Due() bool {
	switch {
	case p.Item == nil, p.State == seedbed.StateCompleted:
		return false
	case p.State == seedbed.StateFailed:
		return p.Changed()
	}
	return p.Changed() || p.drifted
}

// Starts reports whether applying the item would start Pods of a new spec.
func (p *Part) Starts() bool {
	return p.Due() && p.Changed() && p.Is("Deployment", "StatefulSet", "DaemonSet", "Job")
}

// Terminating reports whether the object is being deleted.
func (p *Part) Terminating() bool { return p.Live != nil && p.Live.GetDeletionTimestamp() != nil }

// done reports whether the part no longer holds up later stages.
func (p *Part) done() bool {
	return !p.Due() && !p.Terminating() && (p.State == "" || p.State == seedbed.StateReady) || p.State == seedbed.StateCompleted
}

// OpenStage returns the last stage that may be applied.
func (parts Parts) OpenStage() plan.Stage {
	for _, part := range parts {
		if part.Item != nil && !part.done() {
			return part.Item.Stage
		}
	}
	return plan.After
}

// RolledOut reports whether every stage before the post jobs is applied, and no Pod of an earlier spec remains.
func (parts Parts) RolledOut() bool {
	return parts.OpenStage() > plan.Before && !slices.ContainsFunc(parts, func(p *Part) bool {
		c := countsOf(p.Live)
		return p.Item != nil && p.Item.Stage == plan.Main && (p.Due() || (p.State != "" && (!c.current || c.hasOldPods)))
	})
}

// Prunable returns the objects of earlier specs that may be deleted now. While pre jobs run, only old Jobs may be deleted.
// ConfigMaps, Secrets and ServiceAccounts stay until no Pod of an earlier spec can read them.
func (parts Parts) Prunable() (prunable Parts) {
	open, rolledOut := parts.OpenStage() > plan.Before, parts.RolledOut()
	for _, part := range parts {
		if part.Item == nil && (part.Is("Job") || rolledOut || (open && !part.Is("ConfigMap", "Secret", "ServiceAccount"))) {
			prunable = append(prunable, part)
		}
	}
	return prunable
}
