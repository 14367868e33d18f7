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

// state is what is known of the hub at one time.
type state struct {
	Now time.Time
	// Lost says why the hub's API server does not answer.
	Lost error
	// Liveness says whether a hub keeps the status current.
	Liveness  seedstatus.Liveness
	Fleets    listing[*seedbed.Fleet]
	Seeds     listing[*seedbed.Seed]
	Events    listing[*corev1.Event]
	Workloads listing[*row]
	Pools     listing[*agents.SandboxSet]
	Claims    listing[*agents.SandboxClaim]
}

// listing holds, with an error, the last rows that were known.
type listing[T any] struct {
	Rows []T
	Err  error
}

func (l listing[T]) Loading() bool   { return errors.Is(l.Err, watchcache.ErrLoading) }
func (l listing[T]) Forbidden() bool { return apierrors.IsForbidden(l.Err) }
func (l listing[T]) Unserved() bool  { return meta.IsNoMatchError(l.Err) }

// Stale returns any error but those.
func (l listing[T]) Stale() error {
	if l.Loading() || l.Forbidden() || l.Unserved() {
		return nil
	}
	return l.Err
}

// row is all that is kept of a workload.
type row struct {
	workload.Status
	Kind, Namespace, Name, Seed, Datacenter string
	Created                                 metav1.Time
	// Reason says what it waits for. The tile "Waiting" counts, and its list shows, the rows that have one.
	Reason string
	// unknown is the row to show in its place while the hub's status is not current.
	unknown *row
	// words is what a search looks in.
	words string
}

func rowOf(kind workload.Kind, obj client.Object) *row {
	w := kind.Wrap(obj)
	r := newRow(kind, obj, workload.View(w, true))
	ready := r.Condition(seedbed.WorkloadReady)
	if r.Phase == workload.PhaseUnknown || w.Settled() || (ready != nil && ready.Status == metav1.ConditionTrue) {
		ready = nil
	}
	if cause := cmp.Or(r.Obstacle(), ready); cause != nil && !w.Finished() {
		r.Reason, r.Message = cause.Reason, cmp.Or(cause.Message, r.Message)
	}
	r.unknown = newRow(kind, obj, workload.View(w, false)).indexed()
	return r.indexed()
}

func newRow(kind workload.Kind, obj client.Object, status workload.Status) *row {
	return &row{
		Status: status, Kind: kind.Name(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Created: obj.GetCreationTimestamp(),
		Seed: obj.GetLabels()[seedbed.SeedLabel], Datacenter: obj.GetLabels()[seedbed.DatacenterLabel],
	}
}

func (r *row) indexed() *row {
	r.words = strings.ToLower(strings.Join([]string{r.Namespace + "/" + r.Name, r.Seed, r.Phase, r.Reason, r.Message}, "\n"))
	return r
}

// Tone keeps a phase from looking good while something is amiss.
func (r *row) Tone() string {
	if tone := toneOf(r.Phase); r.Reason == "" || tone == "bad" {
		return tone
	}
	return "wait"
}

// Path is that of the workload's page.
func (r *row) Path() string {
	return path.Join("/workloads", strings.ToLower(r.Kind), r.Namespace, r.Name)
}

func start[T client.Object](ctx context.Context, source watchcache.Source) func() listing[T] {
	table := watchcache.Start(ctx, source, func(obj client.Object) T { return obj.(T) }, nil)
	return func() listing[T] {
		return listingOf(table.Rows())
	}
}

// listingOf drops the rows of a caller who has lost the right to see them.
func listingOf[T any](rows []T, err error) listing[T] {
	if apierrors.IsForbidden(err) {
		rows = nil
	}
	return listing[T]{rows, err}
}

func watch(ctx context.Context, options Options) func() *state {
	source := func(list client.ObjectList, which ...client.ListOption) watchcache.Source {
		return watchcache.Source{Client: options.Client, List: list, Options: which}
	}
	fleets, seeds := start[*seedbed.Fleet](ctx, source(&seedbed.FleetList{})), start[*seedbed.Seed](ctx, source(&seedbed.SeedList{}))
	events := start[*corev1.Event](ctx, source(&corev1.EventList{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": "Seed"}))
	pools := start[*agents.SandboxSet](ctx, source(&agents.SandboxSetList{}, client.InNamespace(options.Namespace)))
	claims := start[*agents.SandboxClaim](ctx, source(&agents.SandboxClaimList{}, client.InNamespace(options.Namespace)))
	var tables []*watchcache.Table[*row]
	for _, kind := range workload.Kinds() {
		tables = append(tables, watchcache.Start(ctx, source(kind.NewList(), client.InNamespace(options.Namespace)), func(obj client.Object) *row { return rowOf(kind, obj) }, nil))
	}
	latest := probe(ctx, options.Client, func() *seedbed.Fleet { return (&state{Fleets: fleets()}).Fleet() })
	return func() *state {
		found := latest.Load()
		s := &state{Now: time.Now(), Lost: found.lost, Liveness: found.liveness, Fleets: fleets(), Seeds: seeds(), Events: events(), Pools: pools(), Claims: claims()}
		for _, table := range tables {
			kind := listingOf(table.Rows())
			s.Workloads = listing[*row]{append(s.Workloads.Rows, kind.Rows...), cmp.Or(s.Workloads.Err, kind.Err)}
		}
		return s
	}
}

// probed is the result of one probe.
type probed struct {
	lost     error
	liveness seedstatus.Liveness
}

// probe notices an API server that falls silent and a hub that stops, both of which a watch takes for a
// fleet where nothing happens. It returns after its first look, so that no page is served before that.
func probe(ctx context.Context, hub client.Reader, fleet func() *seedbed.Fleet) *atomic.Pointer[probed] {
	latest, leader := &atomic.Pointer[probed]{}, &seedstatus.LeaderWatch{}
	look := func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		liveness, err := leader.Look(ctx, hub, fleet(), time.Now())
		latest.Store(&probed{err, liveness})
	}
	look(ctx)
	go wait.UntilWithContext(ctx, look, probeInterval)
	return latest
}

// Fleet is nil if it is not known.
func (s *state) Fleet() *seedbed.Fleet {
	if len(s.Fleets.Rows) == 0 {
		return nil
	}
	return s.Fleets.Rows[0]
}

// Trouble says why what is shown may be out of date, if that is for want of an answer.
func (s *state) Trouble() error {
	return cmp.Or(s.Lost, s.Seeds.Stale(), s.Workloads.Stale(), s.Pools.Stale(), s.Claims.Stale())
}

// HubSilent reports whether the API server answers, but no hub writes to it.
func (s *state) HubSilent() bool { return s.Trouble() == nil && s.Liveness == seedstatus.NotLeading }

// HubUnseen reports whether the caller has no way to tell that.
func (s *state) HubUnseen() bool {
	return s.Trouble() == nil && s.Liveness == seedstatus.LivenessUnknown
}

// Current reports whether what is known can be taken as the present state.
func (s *state) Current() bool { return s.Trouble() == nil && !s.HubSilent() }

// shown returns the state that pages are made from. If it is not current, every phase that can change is Unknown in it.
func (s *state) shown() *state {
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

// FailoverHeld says why the brake is on, or nothing.
func (s *state) FailoverHeld() string { return seedstatus.FailoverHeld(s.Fleet()) }
