package refsync

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

const (
	// probeTimeout keeps a slow spoke from delaying placement.
	probeTimeout = 3 * time.Second
	// probeTTL is how long a spoke's answer is reused, so that the workloads of a drain share one probe.
	probeTTL = 5 * time.Second
)

var defaultAccount = seedbed.Reference{Kind: reference.ServiceAccount, Name: reference.DefaultAccount}

// probeResult is a spoke's answer about one reference.
type probeResult struct {
	holding transport.ReferenceState
	err     error
}

// CheckDestination returns a *conditions.Cause if a workload could not be delivered to the Seed of the given binding. That is
// the case if the spoke denies the hub access to the namespace, or lacks a reference that the hub cannot send.
// CheckDestination sends no ConfigMap or Secret.
func (s *Syncer) CheckDestination(ctx context.Context, kind workload.Kind, obj client.Object, b binding.Binding) error {
	namespace := &corev1.Namespace{}
	if err := s.workloads.Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	ref := transport.Ref{Kind: kind, Key: client.ObjectKeyFromObject(obj), Binding: b}
	ref.Policy, _ = tenancy.PolicyOf(namespace) // Placement reports an invalid namespace policy.
	// Every namespace has a default ServiceAccount, so probing for it shows whether the hub may use the namespace.
	if _, err := s.probe(ctx, ref, defaultAccount); err != nil {
		return err
	}
	for _, name := range b.NeededReferences() {
		version, err := s.cachedVersion(ctx, ref.Key.Namespace, name)
		if err != nil {
			return err
		}
		if version != "" || name.Optional {
			continue
		}
		holding, err := s.probe(ctx, ref, name)
		if err != nil {
			return err
		}
		if holding == transport.ReferenceSynced {
			holding = transport.ReferenceAbsent // The hub's object was deleted, so a new Pod cannot rely on this leftover.
		}
		if err := (syncResult{holding: holding}).check(ref, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) probe(ctx context.Context, ref transport.Ref, name seedbed.Reference) (transport.ReferenceState, error) {
	if known, ok := s.probes.Get(keyOf(ref, name)); ok {
		return known.(probeResult).holding, known.(probeResult).err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	holding, err := s.transport.SyncReference(ctx, ref, name, func() (client.Object, error) { return nil, nil })
	if _, refused := errors.AsType[*conditions.Cause](err); err != nil && !refused {
		return holding, err
	}
	s.probes.Add(keyOf(ref, name), probeResult{holding, err}, probeTTL)
	return holding, err
}
