package dashboard

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/watchcache"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const probeInterval, probeTimeout = 2 * time.Second, 5 * time.Second

// state is what the dashboard knows about the hub at one moment.
type state struct {
	// ProbeErr is set if the hub's API server did not answer the last probe.
	ProbeErr error
	// Liveness says whether a hub is running, and so is keeping the status current.
	Liveness  seedstatus.Liveness
	Fleets    listing[*seedbed.Fleet]
	Seeds     listing[*seedbed.Seed]
	Events    listing[*corev1.Event]
	Workloads listing[*row]
	Pools     listing[*agents.SandboxSet]
	Claims    listing[*agents.SandboxClaim]
}

// listing holds the objects of one kind. If Err is set, Rows are the last that were known.
type listing[T any] struct {
	Rows []T
	Err  error
}

func (l listing[T]) Loading() bool   { return errors.Is(l.Err, watchcache.ErrLoading) }
func (l listing[T]) Forbidden() bool { return apierrors.IsForbidden(l.Err) }
func (l listing[T]) Unserved() bool  { return meta.IsNoMatchError(l.Err) }

// Stale returns Err, unless it is one of the errors that Loading, Forbidden and Unserved report.
func (l listing[T]) Stale() error {
	if l.Loading() || l.Forbidden() || l.Unserved() {
		return nil
	}
	return l.Err
}

// row holds the fields of a workload that the dashboard needs.
type row struct {
	workload.Status
	Kind, Namespace, Name, Seed, Datacenter string
	Created                                 metav1.Time
	// Reason says why the workload is waiting. The "Waiting" tile counts the rows that have a Reason, and links to a list of
	// them.
	Reason string
	// unknown is the row to show instead of this row while the hub's status is not current.
	unknown *row
	// searchText is the lower-case text that the search box matches against.
	searchText string
}

func rowOf(kind workload.Kind, obj client.Object) *row {
	w := kind.Wrap(obj)
	r := newRow(kind, obj, workload.DisplayStatus(w, true))
	ready := r.Condition(seedbed.WorkloadReady)
	if r.Phase == workload.PhaseUnknown || w.Settled() || (ready != nil && ready.Status == metav1.ConditionTrue) {
		ready = nil
	}
	if cause := cmp.Or(r.BlockingCondition(), ready); cause != nil && !w.Finished() {
		r.Reason, r.Message = cause.Reason, cmp.Or(cause.Message, r.Message)
	}
	r.unknown = newRow(kind, obj, workload.DisplayStatus(w, false)).withSearchText()
	return r.withSearchText()
}

func newRow(kind workload.Kind, obj client.Object, status workload.Status) *row {
	return &row{
		Status: status, Kind: kind.Name(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Created: obj.GetCreationTimestamp(),
		Seed: obj.GetLabels()[seedbed.SeedLabel], Datacenter: obj.GetLabels()[seedbed.DatacenterLabel],
	}
}

func (r *row) withSearchText() *row {
	r.searchText = strings.ToLower(strings.Join([]string{r.Namespace + "/" + r.Name, r.Seed, r.Phase, r.Reason, r.Message}, "\n"))
	return r
}

// Tone returns the tone of the workload's phase. A waiting workload gets the tone "wait" even if its phase looks healthy.
func (r *row) Tone() string {
	if tone := toneOf(r.Phase); r.Reason == "" || tone == "bad" {
		return tone
	}
	return "wait"
}

// Path returns the URL path of the workload's page.
func (r *row) Path() string {
	return path.Join("/workloads", strings.ToLower(r.Kind), r.Namespace, r.Name)
}

func startListing[T client.Object](ctx context.Context, source watchcache.Source) func() listing[T] {
	table := watchcache.Start(ctx, source, func(obj client.Object) T { return obj.(T) }, nil)
	return func() listing[T] {
		return listingOf(table.Rows())
	}
}

// listingOf returns a listing of rows. It drops the rows if the user has lost the permission to read them.
func listingOf[T any](rows []T, err error) listing[T] {
	if apierrors.IsForbidden(err) {
		rows = nil
	}
	return listing[T]{rows, err}
}

// watchHub starts the watches and the probe, and returns a function that reads the latest state.
func watchHub(ctx context.Context, options Options) func() *state {
	source := func(list client.ObjectList, listOptions ...client.ListOption) watchcache.Source {
		return watchcache.Source{Client: options.Client, List: list, Options: listOptions}
	}
	fleets, seeds := startListing[*seedbed.Fleet](ctx, source(&seedbed.FleetList{})), startListing[*seedbed.Seed](ctx, source(&seedbed.SeedList{}))
	events := startListing[*corev1.Event](ctx, source(&corev1.EventList{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": "Seed"}))
	pools := startListing[*agents.SandboxSet](ctx, source(&agents.SandboxSetList{}, client.InNamespace(options.Namespace)))
	claims := startListing[*agents.SandboxClaim](ctx, source(&agents.SandboxClaimList{}, client.InNamespace(options.Namespace)))
	var tables []*watchcache.Table[*row]
	for _, kind := range workload.Kinds() {
		tables = append(tables, watchcache.Start(ctx, source(kind.NewList(), client.InNamespace(options.Namespace)), func(obj client.Object) *row { return rowOf(kind, obj) }, nil))
	}
	latest := startProbing(ctx, options.Client, func() *seedbed.Fleet { return (&state{Fleets: fleets()}).Fleet() })
	return func() *state {
		result := latest.Load()
		s := &state{ProbeErr: result.err, Liveness: result.liveness, Fleets: fleets(), Seeds: seeds(), Events: events(), Pools: pools(), Claims: claims()}
		for _, table := range tables {
			kind := listingOf(table.Rows())
			s.Workloads = listing[*row]{append(s.Workloads.Rows, kind.Rows...), cmp.Or(s.Workloads.Err, kind.Err)}
		}
		return s
	}
}

// probeResult is the result of one probe of the hub.
type probeResult struct {
	err      error
	liveness seedstatus.Liveness
}

// startProbing regularly checks that the API server answers and that a hub is running. A watch cannot detect either failure,
// because both look like a fleet in which nothing changes. startProbing returns after the first probe, so that no page is served
// without a result.
func startProbing(ctx context.Context, hub client.Reader, fleet func() *seedbed.Fleet) *atomic.Pointer[probeResult] {
	latest, leader := &atomic.Pointer[probeResult]{}, &seedstatus.LeaderWatch{}
	probe := func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		liveness, err := leader.Check(ctx, hub, fleet(), time.Now())
		latest.Store(&probeResult{err, liveness})
	}
	probe(ctx)
	go wait.UntilWithContext(ctx, probe, probeInterval)
	return latest
}

// Fleet returns the Fleet, or nil if it is not known.
func (s *state) Fleet() *seedbed.Fleet {
	if len(s.Fleets.Rows) == 0 {
		return nil
	}
	return s.Fleets.Rows[0]
}

// ConnectionErr returns the error of a failed probe or watch, which means that the state may be out of date.
func (s *state) ConnectionErr() error {
	return cmp.Or(s.ProbeErr, s.Seeds.Stale(), s.Workloads.Stale(), s.Pools.Stale(), s.Claims.Stale())
}

// HubStopped reports whether the API server answers, but no hub is running.
func (s *state) HubStopped() bool {
	return s.ConnectionErr() == nil && s.Liveness == seedstatus.NotLeading
}

// HubLivenessUnknown reports whether the API server answers, but the user cannot find out whether a hub is running.
func (s *state) HubLivenessUnknown() bool {
	return s.ConnectionErr() == nil && s.Liveness == seedstatus.LivenessUnknown
}

// Current reports whether the state can be shown as the present state of the fleet.
func (s *state) Current() bool { return s.ConnectionErr() == nil && !s.HubStopped() }

// forDisplay returns the state from which pages are rendered. If the state is not current, every phase that could have changed is
// replaced by Unknown.
func (s *state) forDisplay() *state {
	if s.Current() {
		return s
	}
	unknown := *s
	unknown.Seeds.Rows, unknown.Workloads.Rows = nil, nil
	for _, seed := range s.Seeds.Rows {
		unknown.Seeds.Rows = append(unknown.Seeds.Rows, seedstatus.UnknownSeed(seed))
	}
	for _, r := range s.Workloads.Rows {
		unknown.Workloads.Rows = append(unknown.Workloads.Rows, r.unknown)
	}
	return &unknown
}

// FailoverHeld returns the reason for the failover hold, or an empty string if there is no hold.
func (s *state) FailoverHeld() string { return seedstatus.FailoverHeld(s.Fleet()) }
