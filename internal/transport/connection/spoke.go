package connection

import (
	"bytes"
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Spoke is an engaged cluster. Its cache holds the spoke's namespaces and this
// fleet's copies, and nothing else.
type Spoke struct {
	cluster.Cluster
	// Live bypasses the cache, and gives each call CallTimeout.
	Live client.Client
	// Kinds are the workload kinds in the cache.
	Kinds []workload.Kind

	endpoint *endpoint
	watches  *watches
	ctx      context.Context // ends when the Spoke is disengaged
	stop     context.CancelFunc
}

// Uses reports whether the Spoke is reached through that very kubeconfig.
func (s *Spoke) Uses(kubeconfig []byte) bool { return bytes.Equal(s.endpoint.kubeconfig, kubeconfig) }

// Lifetime returns that of the credential in use.
func (s *Spoke) Lifetime() credential.Lifetime { return credential.LifetimeOf(s.endpoint.config) }

// startSpoke starts filling a cache, and does not wait for it.
func startSpoke(ctx context.Context, e *endpoint, kinds []workload.Kind, options Options) (*Spoke, error) {
	ours := labels.SelectorFromSet(labels.Set{seedbed.FleetLabel: options.FleetID})
	watches := &watches{clock: options.Clock, sandboxes: workload.SandboxWatcher{Config: e.config, HTTPClient: e.streams, Selector: ours}}
	objects := []client.Object{&corev1.Namespace{}}
	selectors := map[client.Object]cache.ByObject{}
	for _, kind := range kinds {
		obj := kind.New().Object()
		objects = append(objects, obj)
		selectors[obj] = cache.ByObject{Label: ours}
	}

	spoke, err := cluster.New(e.config, func(o *cluster.Options) {
		o.Scheme = scheme.Scheme
		o.Logger = log.FromContext(ctx)
		o.HTTPClient = e.streams
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return e.mapper, nil }
		o.Cache = cache.Options{
			ByObject:                    selectors,
			ReaderFailOnMissingInformer: true,
			DefaultTransform:            cache.TransformStripManagedFields(),
			NewInformer:                 watches.newInformer,
		}
	})
	if err != nil {
		return nil, err
	}
	for _, obj := range objects {
		if _, err := spoke.GetCache().GetInformer(ctx, obj, cache.BlockUntilSynced(false)); err != nil {
			return nil, err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	go func() {
		if err := spoke.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The spoke's cache stopped")
		}
	}()
	return &Spoke{Cluster: spoke, Live: e.calls, Kinds: kinds, endpoint: e, watches: watches, ctx: ctx, stop: stop}, nil
}
