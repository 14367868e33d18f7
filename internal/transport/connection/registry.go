package connection

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// Registry makes sure that only one Seed at a time is connected to a cluster.
type Registry struct {
	hubID string
	seeds client.Reader

	mu sync.Mutex
	// clusters maps the name of each Seed to the id of its cluster.
	clusters map[string]string
}

// Acquire assigns the cluster with the given id to the Seed, or returns the reason why the Seed may not use that cluster. pinnedID
// is the cluster that the Seed is already known to be, if any. via names what leads to the cluster, such as "kubeconfig", for use
// in the message.
func (r *Registry) Acquire(ctx context.Context, seed *seedbed.Seed, id, pinnedID, via string) (refusal conditions.Cause, err error) {
	switch {
	case id == r.hubID:
		return conditions.False(seedbed.ReasonHubCluster, "The %s leads to the hub's own cluster, which cannot be a Seed", via), nil
	case id != cmp.Or(pinnedID, id):
		return conditions.False(seedbed.ReasonClusterChanged,
			"The %s now leads to cluster %s, but this Seed is cluster %s: restore the previous %[1]s, and register the other cluster as a new Seed", via, id, pinnedID), nil
	}
	holder, err := r.assign(ctx, seed, id)
	if err == nil && holder != seed.Name {
		refusal = conditions.False(seedbed.ReasonDuplicateCluster, "The %s leads to the cluster of Seed %s: delete one of the two Seeds", via, holder)
	}
	return refusal, err
}

// assign assigns the cluster to the Seed unless another Seed has it, and returns the name of the Seed that then has the cluster.
// The Seeds' stored status decides, so that the result survives a restart. Between two new Seeds, the first to call assign wins.
func (r *Registry) assign(ctx context.Context, seed *seedbed.Seed, clusterID string) (holder string, err error) {
	if seed.Status.ClusterID != clusterID {
		seeds := &seedbed.SeedList{}
		if err := r.seeds.List(ctx, seeds, client.UnsafeDisableDeepCopy); err != nil {
			return "", fmt.Errorf("list Seeds: %w", err)
		}
		for i := range seeds.Items {
			if other := &seeds.Items[i]; other.Status.ClusterID == clusterID {
				return other.Name, nil
			}
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.clusters, seed.Name)
	for name, id := range r.clusters {
		if id == clusterID {
			return name, nil
		}
	}
	r.clusters[seed.Name] = clusterID
	return seed.Name, nil
}

// Release frees a Seed's cluster for use by another Seed.
func (r *Registry) Release(seed string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.clusters, seed)
}
