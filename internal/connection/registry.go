package connection

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// registry lets one Seed at a time hold a cluster.
type registry struct {
	seeds client.Reader

	mu   sync.Mutex
	held map[string]string // Seed name to cluster id
}

// claim gives the cluster to the Seed, or names the Seed that has it. Stored status
// decides across restarts, and memory between two Seeds that are both new.
func (r *registry) claim(ctx context.Context, seed *seedbed.Seed, clusterID string) (holder string, err error) {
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

func (r *registry) release(seed string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.held, seed)
}
