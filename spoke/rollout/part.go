// Package rollout decides which of an application's objects are to be applied or pruned,
// and works out its status from them. It is pure.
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

// Part is one object of an application: as it is planned, as it was recorded, and as it is.
type Part struct {
	seedbed.AppliedObject
	// Item is nil for what only an earlier spec has.
	Item *plan.Item
	// Live is nil if the object is absent, or has not been looked at.
	Live client.Object

	wanted string
	// drifted means that it was found missing, or changed by someone else.
	drifted bool
}

// Parts are in the order in which they are applied.
type Parts []*Part

// Match pairs the items with the record. What is left of that comes last.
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

// Record returns what is to be kept in the status.
func (parts Parts) Record() (record []seedbed.AppliedObject) {
	for _, part := range parts {
		record = append(record, part.AppliedObject)
	}
	return record
}

// GroupVersionKind is that of the object.
func (p *Part) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(p.APIVersion, p.Kind)
}

// Key is that of the object.
func (p *Part) Key() client.ObjectKey { return client.ObjectKey{Namespace: p.Namespace, Name: p.Name} }

func (p *Part) String() string { return p.Kind + " " + p.Name }

// Is reports whether the object is of one of Kubernetes' own kinds, with one of those names.
func (p *Part) Is(kinds ...string) bool {
	return slices.Contains(kinds, p.Kind) && scheme.Scheme.Recognizes(p.GroupVersionKind())
}

// Unchanged reports whether an object is as it was last applied.
func (p *Part) Unchanged(live client.Object) bool { return p.Version == p.versionOf(live) }

// versionOf does not move with a status. A Job or a claim is never put back as it was.
func (p *Part) versionOf(live client.Object) string {
	switch {
	case p.Is("Job", "PersistentVolumeClaim"):
		return string(live.GetUID())
	case live.GetGeneration() > 0:
		return fmt.Sprintf("%s/%d", live.GetUID(), live.GetGeneration())
	}
	return live.GetResourceVersion()
}

// Observe takes in the object as it is, or nil for an absent one.
func (p *Part) Observe(live client.Object) {
	p.Live, p.drifted = live, live == nil || !p.Unchanged(live)
	p.judge()
}

// Applied takes in the object as it is once its item has been applied.
func (p *Part) Applied(live client.Object) {
	if p.Digest != p.wanted {
		p.State = ""
	}
	p.Digest, p.Version = p.wanted, p.versionOf(live)
	p.Observe(live)
}

// Changed reports whether the plan has something else than what was last applied.
func (p *Part) Changed() bool { return p.Item != nil && p.Digest != p.wanted }

// Due reports whether the item is to be applied. A Job that has ended is not run again because it is gone.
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

// Terminating reports whether the object is on its way out.
func (p *Part) Terminating() bool { return p.Live != nil && p.Live.GetDeletionTimestamp() != nil }

// done reports whether the stages after the part's may begin.
func (p *Part) done() bool {
	return !p.Due() && !p.Terminating() && (p.State == "" || p.State == seedbed.StateReady) || p.State == seedbed.StateCompleted
}

// Open returns the last stage that may be applied.
func (parts Parts) Open() plan.Stage {
	for _, part := range parts {
		if part.Item != nil && !part.done() {
			return part.Item.Stage
		}
	}
	return plan.After
}

// RolledOut reports whether all before the post jobs is applied, and no Pod of an earlier spec remains.
func (parts Parts) RolledOut() bool {
	return parts.Open() > plan.Before && !slices.ContainsFunc(parts, func(p *Part) bool {
		c := countsOf(p.Live)
		return p.Item != nil && p.Item.Stage == plan.Main && (p.Due() || (p.State != "" && (!c.current || c.spared)))
	})
}

// Prunable returns the leftovers that may go. Pre jobs hold back all but other Jobs, and what old Pods may read stays as long as they do.
func (parts Parts) Prunable() (prunable Parts) {
	open, rolledOut := parts.Open() > plan.Before, parts.RolledOut()
	for _, part := range parts {
		if part.Item == nil && (part.Is("Job") || rolledOut || (open && !part.Is("ConfigMap", "Secret", "ServiceAccount"))) {
			prunable = append(prunable, part)
		}
	}
	return prunable
}
