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
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/follow"
	"github.com/seedbed-dev/seedbed/internal/health"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const probeInterval, probeTimeout = 2 * time.Second, 5 * time.Second

// state is what is known of the hub at one time.
type state struct {
	Now time.Time
	// Lost says why the hub's API server does not answer.
	Lost      error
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

func (l listing[T]) Loading() bool   { return errors.Is(l.Err, follow.ErrLoading) }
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
	// Reason says what it waits for.
	Reason string
	// Doubted means that the phase is only the last that was known.
	Doubted bool
	// words is what a search looks in.
	words string
}

func rowOf(kind workload.Kind, obj client.Object) *row {
	w := kind.Wrap(obj)
	r := &row{
		Status: w.Status(), Kind: kind.Name(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Created: obj.GetCreationTimestamp(),
		Seed: obj.GetLabels()[seedbed.SeedLabel], Datacenter: obj.GetLabels()[seedbed.DatacenterLabel],
	}
	r.Phase = cmp.Or(r.Phase, workload.PhasePending)
	ready := r.Condition(seedbed.WorkloadReady)
	r.Doubted = ready != nil && ready.Status == metav1.ConditionUnknown
	if ready != nil && !r.Doubted && (ready.Status == metav1.ConditionTrue || w.Settled()) {
		ready = nil
	}
	if cause := cmp.Or(r.Obstacle(), ready); cause != nil && !w.Finished() {
		r.Reason, r.Message = cause.Reason, cmp.Or(cause.Message, r.Message)
	}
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

func start[T client.Object](ctx context.Context, source follow.Source) func() listing[T] {
	table := follow.Start(ctx, source, func(obj client.Object) T { return obj.(T) }, nil)
	return func() listing[T] {
		rows, err := table.Rows()
		return listing[T]{rows, err}
	}
}

func watch(ctx context.Context, options Options) (func() *state, error) {
	lost, err := probe(ctx, options.Config)
	if err != nil {
		return nil, err
	}
	source := func(list client.ObjectList, which ...client.ListOption) follow.Source {
		return follow.Source{Client: options.Client, List: list, Options: which}
	}
	fleets, seeds := start[*seedbed.Fleet](ctx, source(&seedbed.FleetList{})), start[*seedbed.Seed](ctx, source(&seedbed.SeedList{}))
	events := start[*corev1.Event](ctx, source(&corev1.EventList{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": "Seed"}))
	pools := start[*agents.SandboxSet](ctx, source(&agents.SandboxSetList{}, client.InNamespace(options.Namespace)))
	claims := start[*agents.SandboxClaim](ctx, source(&agents.SandboxClaimList{}, client.InNamespace(options.Namespace)))
	var tables []*follow.Table[*row]
	for _, kind := range workload.Kinds() {
		tables = append(tables, follow.Start(ctx, source(kind.NewList(), client.InNamespace(options.Namespace)), func(obj client.Object) *row { return rowOf(kind, obj) }, nil))
	}
	return func() *state {
		s := &state{Now: time.Now(), Lost: *lost.Load(), Fleets: fleets(), Seeds: seeds(), Events: events(), Pools: pools(), Claims: claims()}
		for _, table := range tables {
			rows, err := table.Rows()
			s.Workloads = listing[*row]{append(s.Workloads.Rows, rows...), cmp.Or(s.Workloads.Err, err)}
		}
		return s
	}, nil
}

// probe notices a hub that falls silent, which a watch takes for one where nothing happens.
func probe(ctx context.Context, config *rest.Config) (*atomic.Pointer[error], error) {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lost := &atomic.Pointer[error]{}
	lost.Store(new(error))
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		lost.Store(new(server.RESTClient().Get().AbsPath("/version").Timeout(probeTimeout).MaxRetries(0).Do(ctx).Error()))
	}, probeInterval)
	return lost, nil
}

// Fleet is nil if it is not known.
func (s *state) Fleet() *seedbed.Fleet {
	if len(s.Fleets.Rows) == 0 {
		return nil
	}
	return s.Fleets.Rows[0]
}

// Trouble says why what is shown may be out of date, if that is for want of an answer.
func (s *state) Trouble() error { return cmp.Or(s.Lost, s.Seeds.Stale(), s.Workloads.Stale()) }

// HubSilent reports whether the API server answers, but no hub writes to it.
func (s *state) HubSilent() bool {
	return s.Trouble() == nil && s.Fleet() != nil && health.HubSilent(s.Fleet(), s.Now)
}

// FailoverHeld says why the brake is on, or nothing.
func (s *state) FailoverHeld() string { return health.FailoverHeld(s.Fleet()) }
