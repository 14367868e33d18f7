package parcel

import (
	"context"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/transport/direct"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// local keeps a direct transport to the seedlet's own cluster, and replaces it when its settings change.
type local struct {
	// ctx is the controller's context, because a transport outlives the reconcile that opened it.
	ctx    context.Context
	config *rest.Config
	clock  clock.Clock
	queue  reconciler.Queue

	mu      sync.Mutex
	current *ownSpoke
}

// ownSpoke is a direct transport to the seedlet's own cluster, for one fleet, one Seed name and one set of kinds.
type ownSpoke struct {
	*direct.Transport
	fleetID, seed string
	kinds         []workload.Kind
	stop          context.CancelFunc
}

func (l *local) start(ctx context.Context, config *rest.Config, clk clock.Clock, queue reconciler.Queue) {
	l.ctx, l.config, l.clock, l.queue = ctx, config, clk, queue
}

// open returns the transport for these settings, once its cache has synced.
func (l *local) open(ctx context.Context, fleetID string, seedlet *seedbed.Seedlet) (*ownSpoke, error) {
	kinds := slices.DeleteFunc(workload.Kinds(), func(kind workload.Kind) bool { return !slices.Contains(seedlet.Status.Capabilities.Kinds, kind.Name()) })
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.current; c != nil && c.fleetID == fleetID && c.seed == seedlet.Spec.Seed && slices.Equal(c.kinds, kinds) {
		return c, nil
	} else if c != nil {
		c.stop()
		l.current = nil
	}

	life, stop := context.WithCancel(l.ctx)
	next := &ownSpoke{Transport: direct.New(fleetID, l.clock), fleetID: fleetID, seed: seedlet.Spec.Seed, kinds: kinds, stop: stop}
	spoke, err := connection.OpenLocal(life, l.config, connection.Options{FleetID: fleetID, Kinds: kinds, Clock: l.clock})
	if err == nil {
		err = next.Engage(life, multicluster.ClusterName(next.seed), spoke)
	}
	for i := 0; i < len(kinds) && err == nil; i++ {
		_, err = workload.OnChange(life, spoke.GetCache(), kinds[i], func(w workload.Workload, _ bool) { l.queue.Add(requestFor(subjectOf(kinds[i], w))) })
	}
	if err == nil && !spoke.GetCache().WaitForCacheSync(ctx) {
		err = context.Cause(ctx)
	}
	if err != nil {
		stop()
		return nil, err
	}
	l.current = next
	return next, nil
}

func subjectOf(kind workload.Kind, w workload.Workload) seedbed.ParcelSubject {
	obj := w.Object()
	return seedbed.ParcelSubject{Kind: kind.Name(), Namespace: obj.GetNamespace(), Name: obj.GetName(), BindingID: obj.GetLabels()[seedbed.BindingIDLabel]}
}
