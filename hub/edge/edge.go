// Package edge serves E2B's control API, and the ports of Sandboxes, to callers that have no credential for Kubernetes. It runs in a
// Deployment of its own, so that neither its load nor its exposure reaches the controllers. controllers/edge sets that process up.
//
// The edge stores nothing. What E2B calls a sandbox is an ordinary Sandbox with a label and two annotations (sandbox.go), and its ID and its
// tokens are derived from the hub's key (package keyring). Bytes reach a Pod through a relay and the Seed's link (dial.go).
//
//	control.go   the control API's routes, API keys and errors
//	create.go    create, with order.go for the objects that it writes, and await.go for the start
//	lifecycle.go connect, timeout, pause and kill
//	sleep.go     autoPause, autoResume, and requests that wait for a wake
//	network.go   allowOut, denyOut and their update
//	describe.go  get and metrics, with list.go
//	traffic.go   who may reach a port, with proxy.go for how
package edge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/apikey"
	"github.com/seedbed-dev/seedbed/internal/limiter"
	"github.com/seedbed-dev/seedbed/internal/notify"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxclaims,verbs=get;create;delete
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxsets;sandboxtemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=apikeys,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-edge,verbs=get;list;watch,namespace=seedbed-system
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch,namespace=seedbed-system

// Options configures an Edge.
type Options struct {
	// Domain is the name below which each port of each sandbox has a host name. It may have a port. If it is empty, the edge derives one from
	// the host that each caller has used.
	Domain string
	// KeyRate is how many calls to the control API one API key may make in a second.
	KeyRate int
	Relays  relay.Directory
	// ObserveCall is told of each call to the control API that had a valid key.
	ObserveCall func(route string, status int, took time.Duration)
}

// Edge is the handler for all of the edge's listeners.
type Edge struct {
	options Options
	// hub reads from the cache, and live from the API server.
	hub   client.Client
	live  client.Reader
	clock clock.PassiveClock

	keys     atomic.Pointer[keyring.Keyring]
	identity atomic.Pointer[relay.Identity]
	synced   []toolscache.InformerSynced

	sandboxes    *directory
	control      http.Handler
	relays       *relay.Client
	pools        *connectionPools
	rates        *rateLimiters
	openRequests limiter.Counter[requestKey]
	// inProgress counts the requests in progress, because http.Server does not track those that have switched protocols.
	inProgress atomic.Int64
}

// New returns an Edge that uses the manager's cache. That must hold only the Sandboxes with seedbed.IDPrefixLabel, and only the Secret
// seedbed.EdgeName.
func New(ctx context.Context, mgr manager.Manager, options Options, clk clock.PassiveClock) (*Edge, error) {
	e := &Edge{
		options: options, hub: mgr.GetClient(), live: mgr.GetAPIReader(), clock: clk,
		sandboxes: newDirectory(), pools: newConnectionPools(), rates: newRateLimiters(),
	}
	e.control, e.relays = e.controlRoutes(), relay.NewClient(options.Relays, e.identity.Load)
	sandboxesSynced, sandboxesErr := notify.OnChange(ctx, mgr.GetCache(), &agents.Sandbox{}, e.sandboxes.observe)
	secretSynced, secretErr := notify.OnChange(ctx, mgr.GetCache(), &corev1.Secret{}, e.observeSecret)
	e.synced = []toolscache.InformerSynced{sandboxesSynced, secretSynced}
	errs := []error{sandboxesErr, secretErr, mgr.GetFieldIndexer().IndexField(ctx, &seedbed.APIKey{}, keyIndex, func(obj client.Object) []string {
		return []string{apikey.IndexOf(obj.(*seedbed.APIKey))}
	})}
	// The first caller must not wait for these to be listed.
	for _, obj := range []client.Object{&agents.SandboxSet{}, &agents.SandboxTemplate{}, &corev1.Pod{}} {
		_, err := mgr.GetCache().GetInformer(ctx, obj, cache.BlockUntilSynced(false))
		errs = append(errs, err)
	}
	return e, errors.Join(errs...)
}

// observeSecret keeps what it has if the Secret is deleted, because the hub is about to create another.
func (e *Edge) observeSecret(secret *corev1.Secret, _ bool) {
	if keys, err := keyring.In(secret); err == nil {
		e.keys.Store(keys)
	}
	if identity, err := relay.IdentityIn(secret); err == nil {
		e.identity.Store(identity)
	}
}

// Ready returns an error until the edge can serve.
func (e *Edge) Ready() error {
	switch {
	case slices.ContainsFunc(e.synced, func(synced toolscache.InformerSynced) bool { return !synced() }):
		return errors.New("the edge has not listed the Sandboxes yet")
	case e.keys.Load() == nil, e.identity.Load() == nil:
		return keyring.ErrNoKey
	}
	return nil
}

// OpenRequests returns the number of requests in progress, which includes streams and WebSockets.
func (e *Edge) OpenRequests() int64 { return e.inProgress.Load() }

// ServeHTTP serves a request for a sandbox's port or, if it names none, for the control API.
func (e *Edge) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	e.inProgress.Add(1)
	defer e.inProgress.Add(-1)
	if err := e.Ready(); err != nil {
		writeError(w, failure(http.StatusServiceUnavailable, "The edge is starting: %v", err))
	} else if to, isTraffic := destinationOf(req, e.options.Domain); isTraffic {
		e.serveTraffic(w, req, to)
	} else if !answerPreflight(w, req) {
		e.control.ServeHTTP(w, req)
	}
}
