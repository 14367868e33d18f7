// Package workagent simulates Open Cluster Management's work agent at its default settings, including its flaws: it adopts
// existing objects, keeps those that leave a work which orphans them, keeps stale feedback, and feeds back only scalars.
package workagent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"open-cluster-management.io/api/utils/work/v1/workvalidator"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const interval = 150 * time.Millisecond

// Agent applies the ManifestWorks in one namespace of the hub.
type Agent struct {
	Hub, Spoke client.Client
	Cluster    string

	mu      sync.Mutex
	paused  bool
	invalid []string
}

// Run works until ctx ends. A failed step is retried in the next round.
func (a *Agent) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if !a.paused {
			_ = a.round(ctx)
		}
	}, interval)
}

// Pause makes the agent act as if it were dead, or alive again.
func (a *Agent) Pause(paused bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paused = paused
}

// Invalid lists the works that OCM's webhook would have refused.
func (a *Agent) Invalid() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.invalid)
}

func (a *Agent) round(ctx context.Context) error {
	works := &workv1.ManifestWorkList{}
	err := a.Hub.List(ctx, works, client.InNamespace(a.Cluster))
	for i := range works.Items {
		err = errors.Join(err, a.serve(ctx, &works.Items[i]))
	}
	return err
}

func (a *Agent) serve(ctx context.Context, work *workv1.ManifestWork) error {
	if err := workvalidator.ManifestValidator.ValidateManifests(work.Spec.Workload.Manifests); err != nil {
		a.invalid = append(a.invalid, fmt.Sprintf("%s: %v", work.Name, err))
		return err
	}
	manifests := a.manifestsOf(work)
	if work.DeletionTimestamp != nil {
		return a.finalize(ctx, work, manifests)
	}
	if controllerutil.AddFinalizer(work, workv1.ManifestWorkFinalizer) {
		if err := a.Hub.Update(ctx, work); err != nil {
			return err
		}
	}

	before := work.Status.DeepCopy()
	statuses := &work.Status.ResourceStatus.Manifests
	*statuses = append(*statuses, make([]workv1.ManifestCondition, len(manifests))...)[:len(manifests)]
	if !applied(work) {
		a.applyAll(ctx, work, manifests)
	}
	for i, m := range manifests {
		a.scrape(ctx, m, &(*statuses)[i])
	}
	if equality.Semantic.DeepEqual(before, &work.Status) {
		return nil
	}
	return a.Hub.Status().Update(ctx, work)
}

func (a *Agent) finalize(ctx context.Context, work *workv1.ManifestWork, manifests []manifest) error {
	if option := work.Spec.DeleteOption; option == nil || option.PropagationPolicy != workv1.DeletePropagationPolicyTypeOrphan {
		for _, m := range manifests {
			if m.strategy() == workv1.UpdateStrategyTypeReadOnly {
				continue
			}
			if err := a.Spoke.Delete(ctx, m.object); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	controllerutil.RemoveFinalizer(work, workv1.ManifestWorkFinalizer)
	return a.Hub.Update(ctx, work)
}
