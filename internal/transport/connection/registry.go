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

// Registry lets one Seed at a time hold a cluster.
type Registry struct {
	hubID string
	seeds client.Reader

	mu   sync.Mutex
	held map[string]string // Seed name to cluster id
}

// Claim gives the Seed the cluster that its way leads to, or says why not. pinned is the cluster that it is known to be, if any.
func (r *Registry) Claim(ctx context.Context, seed *seedbed.Seed, id, pinned, way string) (refusal conditions.Cause, err error) {
	switch {
	case id == r.hubID:
		return conditions.False(seedbed.ReasonHubCluster, "The %s leads to the hub's own cluster, which cannot be a Seed", way), nil
	case id != cmp.Or(pinned, id):
		return conditions.False(seedbed.ReasonClusterChanged,
			"The %s now leads to cluster %s, but this Seed is cluster %s: restore it, and register the other cluster as a new Seed", way, id, pinned), nil
	}
	holder, err := r.claim(ctx, seed, id)
	if err == nil && holder != seed.Name {
		refusal = conditions.False(seedbed.ReasonDuplicateCluster, "The %s leads to the cluster of Seed %s: delete one of the two Seeds", way, holder)
	}
	return refusal, err
}

// claim gives the cluster to the Seed, or names the Seed that has it. Stored status
// decides across restarts, and memory between two Seeds that are both new.
func (r *Registry) claim(ctx context.Context, seed *seedbed.Seed, clusterID string) (holder string, err error) {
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
	delete(r.held, seed.Name)
	for name, id := range r.held {
		if id == clusterID {
			return name, nil
		}
	}
	r.held[seed.Name] = clusterID
	return seed.Name, nil
}

// Release frees the cluster that a Seed holds.
func (r *Registry) Release(seed string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.held, seed)
}
