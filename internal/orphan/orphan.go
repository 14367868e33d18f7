// Package orphan finds, adopts and deletes the copies that the hub has no record of, for an admin.
//
// It is not part of Seedbed's public Go API.
package orphan

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/enter"
	"github.com/seedbed-dev/seedbed/internal/recovery"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/tombstone"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var decoder = serializer.NewCodecFactory(scheme.Scheme).UniversalDeserializer()

// Orphan is such a copy.
type Orphan struct {
	workload.Workload
	Kind    workload.Kind
	Binding binding.Binding
}

// Find lists those on a Seed. It reads the hub's records after the spoke's copies, so that a new copy is not taken for one.
func Find(ctx context.Context, config *rest.Config, hub client.Reader, seed string) ([]Orphan, error) {
	copies, err := enter.Copies(ctx, config, seed)
	if err != nil {
		return nil, err
	}
	known, sought, stones := sets.New[string](), sets.New[string](), &seedbed.TombstoneList{}
	for _, kind := range workload.Kinds() {
		err = errors.Join(err, workload.Each(ctx, hub, kind, func(w workload.Workload) {
			if b, _ := binding.Of(w.Object()); b.Seed == seed {
				known.Insert(b.ID)
			}
			if searching(w) {
				sought.Insert(kind.Name() + "/" + client.ObjectKeyFromObject(w.Object()).String())
			}
		}))
	}
	if err := cmp.Or(err, hub.List(ctx, stones)); err != nil {
		return nil, err
	}
	for _, stone := range stones.Items {
		known.Insert(stone.Name)
	}
	var orphans []Orphan
	for _, data := range copies {
		obj, gvk, err := decoder.Decode(data.Raw, nil, nil)
		if err != nil || workload.KindOf(gvk.GroupKind()) == nil {
			return nil, fmt.Errorf("the Seed %s sent what is no workload", seed)
		}
		o := Orphan{Kind: workload.KindOf(gvk.GroupKind())}
		o.Workload = o.Kind.Wrap(obj.(client.Object))
		o.Binding, _ = binding.OfCopy(o.Object(), seed)
		if !known.Has(o.Binding.ID) && !sought.Has(o.Kind.Name()+"/"+client.ObjectKeyFromObject(o.Object()).String()) && o.Object().GetDeletionTimestamp() == nil {
			orphans = append(orphans, o)
		}
	}
	return orphans, nil
}

// searching reports whether a restored workload may yet take up any copy of its name.
func searching(w workload.Workload) bool {
	obj, status := w.Object(), w.Status()
	if placed := status.Condition(seedbed.WorkloadPlaced); placed != nil {
		return placed.Reason == seedbed.ReasonRestoring
	}
	return recovery.Marked(obj)
}

func (o Orphan) String() string {
	return workload.NameOf(o.Kind, o.Workload) + " on Seed " + o.Binding.Seed
}

// Delete has the hub remove the copy.
func (o Orphan) Delete(ctx context.Context, hub client.Writer) error {
	return tombstone.Raise(ctx, hub, o.Kind, client.ObjectKeyFromObject(o.Object()), o.Binding, `An admin deleted it with "seedbed orphans --delete"`)
}

// Adopt makes a workload of the copy's spec, bound to it. The hub then takes it up as it does a restored one.
func (o Orphan) Adopt(ctx context.Context, hub client.Writer) error {
	w, found := o.Kind.New(), o.Binding
	w.TakeSpec(o.Workload)
	from, obj := o.Object(), w.Object()
	obj.SetNamespace(from.GetNamespace())
	obj.SetName(from.GetName())
	obj.SetLabels(workload.Forwarded(from.GetLabels()))
	obj.SetAnnotations(labels.Merge(workload.Forwarded(from.GetAnnotations()), labels.Set{seedbed.OverwriteCopyAnnotation: ""}))
	needs, err := w.Needs()
	if err != nil {
		return err
	}
	if _, valid := binding.OfCopy(from, found.Seed); !valid {
		return errors.New("its binding is damaged, so it can only be deleted")
	}
	binding.Binding{Seed: found.Seed, Datacenter: found.Datacenter, Binding: seedbed.Binding{
		ID: found.ID, Attempt: found.Attempt, Origin: found.Origin, Failover: found.Failover, Demand: needs.Demand.Total(),
	}}.Bind(obj)
	return hub.Create(ctx, obj)
}
