package refsync

import (
	"cmp"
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
	// probeTimeout keeps a slow spoke from holding up placement.
	probeTimeout = 3 * time.Second
	// probeLife is how long a spoke's answer serves all the workloads of a drain.
	probeLife = 5 * time.Second
)

var defaultAccount = seedbed.Reference{Kind: reference.ServiceAccount, Name: reference.DefaultAccount}

// probed is a spoke's answer about one name.
type probed struct {
	holding transport.Holding
	err     error
}

// CheckDestination returns an obstacle if a workload could not be delivered to the Seed of that binding: the spoke does not let
// the hub into the namespace, or lacks something that the workload refers to and the hub cannot send. It sends no ConfigMap or Secret.
func (s *Syncer) CheckDestination(ctx context.Context, kind workload.Kind, obj client.Object, b binding.Binding) error {
	namespace := &corev1.Namespace{}
	if err := s.workloads.Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	ref := transport.Ref{Kind: kind, Key: client.ObjectKeyFromObject(obj), Binding: b}
	ref.Policy, _ = tenancy.PolicyOf(namespace) // placement reports a mistake in them
	// Asking for what every namespace has shows whether the namespace can be used.
	if _, err := s.probe(ctx, ref, defaultAccount); err != nil {
		return err
	}
	for _, name := range b.Needed() {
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
		if holding == transport.Supplied {
			holding = transport.Nothing // left from a deleted object, and so no use to a new Pod
		}
		if err := (finding{holding: holding}).obstacle(ref, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) probe(ctx context.Context, ref transport.Ref, name seedbed.Reference) (transport.Holding, error) {
	if known, ok := s.probes.Get(keyOf(ref, name)); ok {
		return known.(probed).holding, known.(probed).err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	holding, err := s.transport.Supply(ctx, ref, name, func() (client.Object, error) { return nil, nil })
	if _, refused := errors.AsType[*conditions.Cause](err); err != nil && (!refused || transport.InTransit(err)) {
		return holding, err
	}
	s.probes.Add(keyOf(ref, name), probed{holding, err}, probeLife)
	// A transport may keep asking the spoke about a name until that is retracted. No workload will do that for one that it cannot use, or does not refer to.
	if holding != transport.Supplied && (holding != transport.Lent || name == defaultAccount) {
		err = cmp.Or(err, s.transport.Retract(ctx, ref, name))
	}
	return holding, err
}
