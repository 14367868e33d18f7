// Package binding reads and writes the labels, annotation and finalizer that bind a workload to a Seed. state.go derives the
// binding's state, and transition.go has the events that change the state.
package binding

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Binding records where a workload is placed, and which spec was admitted there. Seed and Datacenter are stored as labels, and
// the rest as an annotation.
type Binding struct {
	seedbed.Binding
	Seed       string
	Datacenter string
}

// NewID returns a random id that is a valid label value.
func NewID() string {
	return strings.ToLower(rand.Text())
}

// New returns a workload's first binding, in which no spec is admitted yet.
func New(seed, datacenter string) Binding {
	return Binding{Binding: seedbed.Binding{ID: NewID(), Attempt: 1}, Seed: seed, Datacenter: datacenter}
}

// Of returns the binding of a workload or a copy, and whether the object has one. An incomplete binding counts as missing.
func Of(obj client.Object) (Binding, bool) {
	b := Binding{Seed: obj.GetLabels()[seedbed.SeedLabel], Datacenter: obj.GetLabels()[seedbed.DatacenterLabel]}
	if b.Seed == "" || b.Datacenter == "" {
		return Binding{}, false
	}
	if err := json.Unmarshal([]byte(obj.GetAnnotations()[seedbed.BindingAnnotation]), &b.Binding); err != nil || b.ID == "" {
		return Binding{}, false
	}
	return b, true
}

// OfCopy returns the binding that a copy carries, with Seed set to the Seed on which the copy was found. It also reports whether
// the binding is valid, because a spoke can write anything into it.
func OfCopy(obj client.Object, seed string) (Binding, bool) {
	b, valid := Of(obj)
	id := obj.GetLabels()[seedbed.BindingIDLabel]
	valid = valid && b.ID == id && len(validation.IsDNS1123Label(id)) == 0 && b.Attempt > 0 && b.Attempt < 1<<30 &&
		len(validation.IsDNS1123Label(b.Origin)) == 0 && (b.Failover == seedbed.Failover{AcceptDataLoss: b.Failover.AcceptDataLoss} || (b.Failover.Moves() && b.Failover.After.Duration >= 10*time.Second))
	b.ID, b.Seed = id, seed
	return b, valid
}

// FindSeed returns the binding's Seed, or nil if the Seed does not exist. The result is the cache's own object, and must not be
// modified.
func (b Binding) FindSeed(ctx context.Context, cache client.Reader) (*seedbed.Seed, error) {
	if b.Seed == "" {
		return nil, nil
	}
	seed := &seedbed.Seed{}
	if err := cache.Get(ctx, client.ObjectKey{Name: b.Seed}, seed, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return seed, nil
}

// BelongsToOtherUID reports whether the binding was written for an object with a different UID than obj. That is the case for a
// workload that was restored from a backup.
func (b Binding) BelongsToOtherUID(obj client.Object) bool {
	return b.Origin != "" && cmp.Or(b.Holder, b.Origin) != string(obj.GetUID())
}

// Labels returns the labels that name the binding's Seed and datacenter.
func (b Binding) Labels() map[string]string {
	return map[string]string{seedbed.SeedLabel: b.Seed, seedbed.DatacenterLabel: b.Datacenter}
}

// Annotations returns the annotation that holds the rest of the binding.
func (b Binding) Annotations() map[string]string {
	encoded, _ := json.Marshal(b.Binding) // Encoding strings and integers cannot fail.
	return map[string]string{seedbed.BindingAnnotation: string(encoded)}
}

// ForSpoke returns the part of the binding that a copy carries. A field that is not listed here stays
// on the hub, so a spoke cannot read it, and changing it costs no write to the spoke.
func (b Binding) ForSpoke() Binding {
	return Binding{Seed: b.Seed, Datacenter: b.Datacenter, Binding: seedbed.Binding{
		ID: b.ID, Attempt: b.Attempt, Origin: b.Origin, Base: b.Base, Failover: b.Failover, Generation: b.Generation, Revision: b.Revision,
		Template: b.Template, References: b.References, Account: b.Account, PullSecrets: b.PullSecrets, Priority: b.Priority, Interruptions: b.Interruptions,
		IdleTimeout: b.IdleTimeout, Wakes: b.Wakes, Network: b.Network,
	}}
}

// NeededReferences returns the references that must be on the spoke for the admitted spec.
func (b Binding) NeededReferences() []seedbed.Reference {
	needed := slices.Clone(b.References)
	for _, name := range b.PullSecrets {
		needed = reference.Add(needed, seedbed.Reference{Kind: reference.Secret, Name: name, Optional: true})
	}
	return needed
}

// AllReferences returns the references that may be on the spoke, for the admitted spec or for an earlier spec.
func (b Binding) AllReferences() []seedbed.Reference {
	return append(b.NeededReferences(), b.Former...)
}

// CarryReferencesTo returns next, which is about to replace b. It sets Former in the result to the references of b that next does not need.
func (b Binding) CarryReferencesTo(next Binding) Binding {
	next.Former = reference.Without(b.AllReferences(), next.NeededReferences())
	return next
}

// AfterMove returns the binding that the workload has after the move in Next. The caller must give the result a new ID.
func (b Binding) AfterMove() Binding {
	next := b.Next
	b.Seed, b.Datacenter, b.Demand, b.Overhead, b.Tried = next.Seed, next.Datacenter, next.Demand, next.Overhead, next.Tried
	b.Attempt, b.Surplus, b.Former, b.Next, b.Restored = b.Attempt+1, nil, nil, nil, false
	b.Interruptions, b.Wakes, b.Recovered = 0, 0, nil
	if b.Storage != nil {
		// The PVCs of earlier specs do not exist on the new Seed.
		b.Storage = &seedbed.ClaimSizes{Claims: b.Storage.Claims}
	}
	return b
}
