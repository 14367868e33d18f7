package seed

import (
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// censusInterval is how often a Seed that had no orphans is searched for some.
const censusInterval = 10 * time.Second

// observe tells the tracker what the connection has found. Stored status would not do, as it may be another process's.
func (r *Reconciler) observe(seed *seedbed.Seed, report *seedstatus.Report) {
	if report == nil {
		return
	}
	judged := *seed
	judged.Status = seedstatus.Status(seed, report, r.Clock.Now())
	access := seedstatus.AccessTo(seed.Name, &judged)
	r.Outages.Observe(seed.Name, seedstatus.ClusterID(&judged) != "" && !access.TakenOver, access.Down())
}

// annotate puts the cluster's id where a backup finds it, and drops what held only until the Seed was reached.
func (r *Reconciler) annotate(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) error {
	if report == nil || seed.Status.ClusterID == "" {
		return nil
	}
	wanted := labels.Merge(seed.Annotations, labels.Set{seedbed.ClusterIDAnnotation: seed.Status.ClusterID})
	delete(wanted, seedbed.RestoredAnnotation)
	if seedstatus.AccessTo(seed.Name, seed).Doubt.Reason == "" {
		delete(wanted, seedbed.FailoverAnnotation)
	}
	if _, restored := seedbed.RestoreMark(seed); !restored && maps.Equal(wanted, seed.Annotations) {
		return nil
	}
	return r.writes.Patch(ctx, r.client, seed, func() {
		seed.Annotations = wanted
		delete(seed.Labels, seedbed.RestoredAnnotation)
	})
}

// orphans returns the last count for a Seed that is out of reach.
func (r *Reconciler) orphans(ctx context.Context, seed *seedbed.Seed) int64 {
	value, _ := r.censuses.Load(seed.Name)
	if last, _ := value.(time.Time); seed.Status.Orphans == 0 && r.Clock.Since(last) < censusInterval {
		return 0
	}
	count, err := r.Auditor.Orphans(ctx, seed.Name)
	if err != nil {
		return seed.Status.Orphans
	}
	if count == 0 {
		r.censuses.Store(seed.Name, r.Clock.Now())
	}
	return count
}
