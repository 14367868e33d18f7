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

// Spoke is an engaged cluster. Its cache holds only the spoke's namespaces and this fleet's copies.
type Spoke struct {
	cluster.Cluster
	// Live bypasses the cache. Each call has the deadline CallTimeout.
	Live client.Client
	// Kinds are the workload kinds in the cache.
	Kinds []workload.Kind

	endpoint *endpoint
	watches  *watchMonitor
	// ctx ends when the Spoke is disengaged.
	ctx  context.Context
	stop context.CancelFunc
}

// UsesKubeconfig reports whether the Spoke's connection was made with exactly this kubeconfig.
func (s *Spoke) UsesKubeconfig(kubeconfig []byte) bool {
	return bytes.Equal(s.endpoint.kubeconfig, kubeconfig)
}

// CredentialLifetime returns the lifetime of the credential that the connection uses.
func (s *Spoke) CredentialLifetime() credential.Lifetime {
	return credential.LifetimeOf(s.endpoint.config)
}

// LinkSecret reads the Secret that holds the spoke's link credential.
func (s *Spoke) LinkSecret(ctx context.Context) (*corev1.Secret, error) {
	return s.endpoint.linkSecret(ctx)
}

// startSpoke returns a Spoke whose cache has started. It does not wait for the cache to sync.
func startSpoke(ctx context.Context, e *endpoint, kinds []workload.Kind, options Options) (*Spoke, error) {
	ours := labels.SelectorFromSet(labels.Set{seedbed.FleetLabel: options.FleetID})
	watches := &watchMonitor{clock: options.Clock, sandboxes: workload.SandboxWatcher{Config: e.config, HTTPClient: e.streams, Selector: ours}}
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
