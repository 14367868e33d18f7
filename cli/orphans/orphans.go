// Package orphan finds, adopts and deletes the copies and volume claims that the hub has no record of, for an admin.
package orphans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var decoder = serializer.NewCodecFactory(scheme.Scheme).UniversalDeserializer()

// ErrNoCopy means that an orphan is only a volume claim, and has no spec to make a workload of.
var ErrNoCopy = errors.New("a claim whose copy is gone cannot be adopted")

// Orphan is such a copy, or a claim that has outlived its copy.
type Orphan struct {
	Object      client.Object
	Kind, Phase string
	Binding     binding.Binding
	// workloadKind is nil for a claim.
	workloadKind workload.Kind
}

// Find lists those on a Seed. It reads the hub's records after the spoke's copies, so that a new copy is not taken for one.
func Find(ctx context.Context, config *rest.Config, hub client.Reader, seed string) ([]Orphan, error) {
	copies, err := gatewayclient.Copies(ctx, config, seed)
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
	var orphans, claims []Orphan
	withCopy := sets.New[string]()
	for _, data := range copies {
		o, err := decode(data.Raw, seed)
		switch {
		case err != nil:
			return nil, err
		case o.workloadKind != nil:
			withCopy.Insert(o.Binding.ID)
		}
		switch {
		case known.Has(o.Binding.ID), sought.Has(o.Kind + "/" + client.ObjectKeyFromObject(o.Object).String()), o.Object.GetDeletionTimestamp() != nil:
		case o.workloadKind != nil:
			orphans = append(orphans, o)
		default:
			claims = append(claims, o)
		}
	}
	return append(orphans, slices.DeleteFunc(claims, func(o Orphan) bool { return withCopy.Has(o.Binding.ID) })...), nil
}

func decode(data []byte, seed string) (Orphan, error) {
	decoded, gvk, err := decoder.Decode(data, nil, nil)
	claim, isClaim := decoded.(*corev1.PersistentVolumeClaim)
	if err != nil || (!isClaim && workload.KindOf(gvk.GroupKind()) == nil) {
		return Orphan{}, fmt.Errorf("the Seed %s sent what is neither a workload nor a claim", seed)
	}
	o := Orphan{Object: decoded.(client.Object), Kind: gvk.Kind, workloadKind: workload.KindOf(gvk.GroupKind())}
	o.Binding, _ = binding.OfCopy(o.Object, seed)
	if isClaim {
		o.Phase = string(claim.Status.Phase)
	} else {
		o.Phase = o.workloadKind.Wrap(o.Object).Status().Phase
	}
	return o, nil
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
	return o.Kind + " " + client.ObjectKeyFromObject(o.Object).String() + " on Seed " + o.Binding.Seed
}

// Delete has the hub remove the copy, if there is one, and every claim of its binding.
func (o Orphan) Delete(ctx context.Context, hub client.Writer) error {
	kind := cmp.Or(o.workloadKind, workload.Sandboxes) // with no copy to look for, any will do
	return failover.CreateTombstone(ctx, hub, kind, client.ObjectKeyFromObject(o.Object), o.Binding, `An admin deleted it with "seedbed orphans --delete"`)
}

// Adopt makes a workload of the copy's spec, bound to it. The hub then takes it up as it does a restored one.
func (o Orphan) Adopt(ctx context.Context, hub client.Writer) error {
	if o.workloadKind == nil {
		return ErrNoCopy
	}
	w, found := o.workloadKind.New(), o.Binding
	w.TakeSpec(o.workloadKind.Wrap(o.Object))
	from, obj := o.Object, w.Object()
	obj.SetNamespace(from.GetNamespace())
	obj.SetName(from.GetName())
	obj.SetLabels(workload.ForwardedMetadata(from.GetLabels()))
	obj.SetAnnotations(labels.Merge(workload.ForwardedMetadata(from.GetAnnotations()), labels.Set{seedbed.OverwriteCopyAnnotation: ""}))
	needs, err := w.Requirements()
	if err != nil {
		return err
	}
	if _, valid := binding.OfCopy(from, found.Seed); !valid {
		return errors.New("its binding is damaged, so it can only be deleted")
	}
	binding.Binding{Seed: found.Seed, Datacenter: found.Datacenter, Binding: seedbed.Binding{
		ID: found.ID, Attempt: found.Attempt, Origin: found.Origin, Failover: found.Failover, Demand: needs.Demand.Total(),
		Data: workload.DataSeenOn(o.workloadKind.Wrap(from), workload.AskingFor(binding.Binding{}, needs.Demand)),
	}}.Attach(obj)
	if err = hub.Create(ctx, obj); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("another workload on the hub has its name, and must be deleted first: %w", err)
	}
	return err
}
