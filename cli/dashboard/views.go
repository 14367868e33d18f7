package dashboard

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const pageSize, shownEvents = 50, 20

// tiles holds the counts on the Fleet page. They are computed from the same rows as the lists that they link to, so the counts
// and the lists agree.
type tiles struct {
	SeedPhases             map[seedbed.SeedPhase]int64
	Kinds, Phases, Waiting map[string]int64
	// PhasesBySeed counts each Seed's workloads by phase.
	PhasesBySeed map[string]map[string]int64
}

func tilesOf(s *state) tiles {
	t := tiles{map[seedbed.SeedPhase]int64{}, map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]map[string]int64{}}
	for _, seed := range s.Seeds.Rows {
		t.SeedPhases[cmp.Or(seed.Status.Phase, "New")]++
	}
	for _, r := range s.Workloads.Rows {
		if t.PhasesBySeed[r.Seed] == nil {
			t.PhasesBySeed[r.Seed] = map[string]int64{}
		}
		t.Kinds[r.Kind]++
		t.Phases[r.Phase]++
		t.PhasesBySeed[r.Seed][r.Phase]++
		if r.Reason != "" {
			t.Waiting[r.Reason]++
		}
	}
	return t
}

// fleetView returns the data for the Fleet page. Seeds with problems come first.
func fleetView(s *state, _ *http.Request) any {
	return struct {
		tiles
		Seeds []*seedbed.Seed
	}{tilesOf(s), slices.SortedStableFunc(slices.Values(s.Seeds.Rows), func(a, b *seedbed.Seed) int {
		return cmp.Compare(slices.Index(seedstatus.Phases, a.Status.Phase), slices.Index(seedstatus.Phases, b.Status.Phase))
	})}
}

func seedView(s *state, req *http.Request) any {
	view := struct {
		Name      string
		Seed      *seedbed.Seed
		Events    []corev1.Event
		Workloads selection
	}{Name: req.PathValue("name")}
	for _, seed := range s.Seeds.Rows {
		if seed.Name == view.Name {
			view.Seed = seed
		}
	}
	for _, event := range s.Events.Rows {
		if event.InvolvedObject.Name == view.Name {
			view.Events = append(view.Events, podaccess.OutlineEvent(event))
		}
	}
	slices.SortStableFunc(view.Events, func(a, b corev1.Event) int { return b.LastTimestamp.Compare(a.LastTimestamp.Time) })
	view.Events = view.Events[:min(len(view.Events), shownEvents)]
	view.Workloads = selectWorkloads(s.Workloads, url.Values{"seed": {view.Name}, "page": {req.URL.Query().Get("page")}})
	return view
}

func workloadsView(s *state, req *http.Request) any {
	query := req.URL.Query()
	seeds, phases, reasons, kinds := sets.New(query.Get("seed")), sets.New(query.Get("phase")), sets.New(query.Get("reason")), []string{}
	for _, r := range s.Workloads.Rows {
		seeds.Insert(r.Seed)
		phases.Insert(r.Phase)
		reasons.Insert(r.Reason)
	}
	for _, kind := range workload.Kinds() {
		kinds = append(kinds, kind.Name())
	}
	return struct {
		Selection selection
		Choices   map[string][]string
	}{selectWorkloads(s.Workloads, query), map[string][]string{
		"kind": kinds, "phase": sets.List(phases.Delete("")),
		"reason": sets.List(reasons.Delete("")), "seed": sets.List(seeds.Delete("")),
	}}
}

func workloadView(s *state, req *http.Request) any {
	view := struct {
		Name string
		Row  *row
	}{Name: req.PathValue("name")}
	for _, r := range s.Workloads.Rows {
		if r.Name == view.Name && r.Namespace == req.PathValue("namespace") && strings.EqualFold(r.Kind, req.PathValue("kind")) {
			view.Row = r
		}
	}
	return view
}

// selection is one page of the workloads that match a query.
type selection struct {
	listing[*row]
	Query url.Values
	// First and Last are the positions of the page's rows among the matching workloads, counted from 1. Matching is the number of
	// workloads that match, and All is the number of all workloads.
	First, Last, Matching, All int
	Previous, Next             string
}

// selectWorkloads filters the workloads by query, and returns the requested page. Waiting workloads come first, and then those
// whose phase is Unknown.
func selectWorkloads(all listing[*row], query url.Values) selection {
	words, kind, phase, seed := strings.Fields(strings.ToLower(query.Get("q"))), query.Get("kind"), query.Get("phase"), query.Get("seed")
	reason := query.Get("reason")
	var waiting, unknown, rest []*row
	for _, r := range all.Rows {
		switch {
		case r.Kind != cmp.Or(kind, r.Kind), r.Phase != cmp.Or(phase, r.Phase), r.Seed != cmp.Or(seed, r.Seed):
		case slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.searchText, word) }):
		case r.Reason != cmp.Or(reason, r.Reason):
		case r.Reason != "":
			waiting = append(waiting, r)
		case query.Has("waiting"):
		case r.Phase == workload.PhaseUnknown:
			unknown = append(unknown, r)
		default:
			rest = append(rest, r)
		}
	}
	matching := slices.Concat(waiting, unknown, rest)
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(1, min(number, (len(matching)+pageSize-1)/pageSize))
	s := selection{Query: query, First: (number-1)*pageSize + 1, Last: min(number*pageSize, len(matching)), Matching: len(matching), All: len(all.Rows)}
	s.Rows, s.Err = matching[s.First-1:s.Last], all.Err
	link := func(number int) string {
		other := maps.Clone(query)
		other.Set("page", strconv.Itoa(number))
		return "?" + other.Encode()
	}
	if number > 1 {
		s.Previous = link(number - 1)
	}
	if s.Last < s.Matching {
		s.Next = link(number + 1)
	}
	return s
}

// pool is the data for the card of one SandboxSet.
type pool struct {
	*agents.SandboxSet
	Ready metav1.Condition
	// Members divides spec.replicas into members that are ready, not ready and missing.
	Members []share
	// Waiting is the number of the pool's claims that have not completed.
	Waiting int
}

// claim is a SandboxClaim that is still waiting, or that completed with fewer Sandboxes than it asked for.
type claim struct {
	*agents.SandboxClaim
	Reason string
}

// poolsView returns the data for the Pools page. Pools that are not ready, and claims that are waiting, come first.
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
		if completed := meta.FindStatusCondition(c.Status.Conditions, agents.ConditionCompleted); completed != nil && completed.Reason != agents.ReasonAllReplicasClaimed {
			view.Claims = append(view.Claims, claim{c, completed.Reason})
		}
	}
	slices.SortStableFunc(view.Claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.Status.Phase, b.Status.Phase), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	view.Claims = view.Claims[:min(len(view.Claims), pageSize)]

	for _, set := range s.Pools.Rows {
		status := &set.Status
		members := map[string]int64{
			"Ready": int64(status.AvailableReplicas), "Not ready": int64(status.Replicas - status.AvailableReplicas), "Missing": int64(set.Spec.Replicas - status.Replicas),
		}
		maps.DeleteFunc(members, func(_ string, count int64) bool { return count <= 0 })
		ready := ptr.Deref(meta.FindStatusCondition(status.Conditions, agents.ConditionReady), metav1.Condition{})
		if !s.Current() {
			set = set.DeepCopy()
			ready, members = metav1.Condition{Reason: workload.PhaseUnknown}, map[string]int64{workload.PhaseUnknown: int64(set.Spec.Replicas)}
			set.Status.AvailableBySeed = nil
		}
		view.Pools = append(view.Pools, pool{set, ready, shares(members), waiting[client.ObjectKeyFromObject(set)]})
	}
	slices.SortStableFunc(view.Pools, func(a, b pool) int { return cmp.Compare(a.Ready.Status, b.Ready.Status) })
	return view
}
