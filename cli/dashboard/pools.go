package dashboard

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// pool is a SandboxSet as its card shows it.
type pool struct {
	*agents.SandboxSet
	Ready metav1.Condition
	// Places splits spec.replicas by what fills them.
	Places []share
	// Waiting counts its claims that have not ended.
	Waiting int
}

// claim is one that waits, or has ended with less than it asked for.
type claim struct {
	*agents.SandboxClaim
	Reason string
}

// poolsView puts first the pools that are not stocked, and the claims that wait.
func poolsView(s *state, _ *http.Request) any {
	var view struct {
		Pools  []pool
		Claims []claim
	}
	waiting := map[client.ObjectKey]int{}
	for _, c := range s.Claims.Rows {
		if c.Status.Phase != agents.ClaimCompleted {
			waiting[client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.TemplateName}]++
		}
		if why := meta.FindStatusCondition(c.Status.Conditions, agents.ConditionCompleted); why != nil && why.Reason != agents.ReasonAllReplicasClaimed {
			view.Claims = append(view.Claims, claim{c, why.Reason})
		}
	}
	slices.SortStableFunc(view.Claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.Status.Phase, b.Status.Phase), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	view.Claims = view.Claims[:min(len(view.Claims), pageSize)]

	for _, set := range s.Pools.Rows {
		status := &set.Status
		places := map[string]int64{
			"Ready": int64(status.AvailableReplicas), "Not ready": int64(status.Replicas - status.AvailableReplicas), "Missing": int64(set.Spec.Replicas - status.Replicas),
		}
		maps.DeleteFunc(places, func(_ string, count int64) bool { return count <= 0 })
		ready := ptr.Deref(meta.FindStatusCondition(status.Conditions, agents.ConditionReady), metav1.Condition{})
		if !s.Current() {
			set, ready, places = set.DeepCopy(), metav1.Condition{Reason: workload.PhaseUnknown}, map[string]int64{workload.PhaseUnknown: int64(set.Spec.Replicas)}
			set.Status.AvailableBySeed = nil
		}
		view.Pools = append(view.Pools, pool{set, ready, shares(places), waiting[client.ObjectKeyFromObject(set)]})
	}
	slices.SortStableFunc(view.Pools, func(a, b pool) int { return cmp.Compare(a.Ready.Status, b.Ready.Status) })
	return view
}
