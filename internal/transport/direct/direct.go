// Package direct is the transport that calls a spoke's API server, at its address or through a tunnel. It uses the clusters that the multicluster-runtime
// provider in internal/transport/connection engages.
package direct

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// The hub's permissions on a spoke.
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core.erda.cloud,resources=erdas,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=seedbed.dev,resources=podspecapps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch;create
// +kubebuilder:rbac:groups="",resources=pods,verbs=list

// Transport implements transport.Transport. It must be added to the manager, which then calls Engage for each connected spoke.
type Transport struct {
	fleetID  string
	clock    clock.PassiveClock
	events   notify.Topic[transport.Event]
	inFlight *inFlightCreates
	// spokes maps the name of each connected Seed to its *connection.Spoke.
	spokes sync.Map
}

var (
	_ transport.Transport = &Transport{}
	_ mcmanager.Runnable  = &Transport{}
)

// New returns a Transport for the fleet with the given id.
func New(fleetID string, clk clock.PassiveClock) *Transport {
	return &Transport{fleetID: fleetID, clock: clk, inFlight: newInFlightCreates(clk)}
}

// Start runs when this process becomes the leader. From then on, no other process creates copies.
func (t *Transport) Start(ctx context.Context) error {
	t.inFlight.becameLeader()
	<-ctx.Done()
	return nil
}

// Engage starts using a spoke, until ctx ends. Unlike multicluster-runtime's own sources, Engage never waits for the spoke, so a
// slow spoke cannot delay the others.
func (t *Transport) Engage(ctx context.Context, name multicluster.ClusterName, engaged cluster.Cluster) error {
	seed := name.String()
	spoke, ok := engaged.(*connection.Spoke)
	if !ok {
		return fmt.Errorf("cluster %s was not engaged by the Seed provider", seed)
	}
	t.spokes.Store(seed, spoke)
	context.AfterFunc(ctx, func() { t.spokes.CompareAndDelete(seed, spoke) })

	for _, kind := range spoke.Kinds {
		err := notify.OnLaterChange(ctx, spoke.GetCache(), kind.New().Object(), func(obj client.Object, _ bool) {
			t.events.Publish(transport.Event{Seed: seed, Kind: kind.Name(), Key: client.ObjectKeyFromObject(obj)})
		})
		if err != nil {
			return err
		}
	}
	// This one Event stands for all the copies that are already in the cache.
	t.events.Publish(transport.Event{Seed: seed})
	return nil
}

// Subscribe implements transport.Transport.
func (t *Transport) Subscribe(subscriber func(transport.Event)) {
	t.events.Subscribe(subscriber)
}

// Connected implements transport.Transport.
func (t *Transport) Connected(seed string) bool {
	_, ok := t.spokes.Load(seed)
	return ok
}

func (t *Transport) spoke(ref transport.Ref) (*connection.Spoke, error) {
	value, ok := t.spokes.Load(ref.Binding.Seed)
	if !ok {
		return nil, transport.ErrNotConnected
	}
	spoke := value.(*connection.Spoke)
	if !slices.Contains(spoke.Kinds, ref.Kind) {
		return nil, conditions.Errorf(seedbed.ReasonSpokeRefused,
			"Seed %s no longer serves the kind %s: the spoke's admin must restore the CRD", ref.Binding.Seed, ref.Kind.Name())
	}
	return spoke, nil
}

// translateError turns the error of a call to a spoke into ErrOutdated, or into a *conditions.Cause that tenants may read.
func translateError(ref transport.Ref, err error) error {
	var status apierrors.APIStatus
	switch {
	case err == nil:
		return nil
	case apierrors.IsConflict(err), errors.Is(err, transport.ErrOutdated):
		return transport.ErrOutdated
	case errors.As(err, &status):
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "Seed %s refused the request, which will be retried: %s", ref.Binding.Seed, reconciler.StableMessage(err))
	}
	// The text of the error is left out, because it would tell tenants the spoke's address.
	return conditions.Errorf(seedbed.ReasonSeedUnreachable, "Seed %s did not answer; the request will be retried", ref.Binding.Seed)
}
