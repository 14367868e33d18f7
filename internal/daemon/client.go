package daemon

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/seedbed-dev/seedbed/internal/scheme"
)

const callTimeout = 30 * time.Second

// NewClient returns an uncached client whose every call has a deadline, including those for discovery.
func NewClient(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = callTimeout
	return client.New(config, client.Options{Scheme: scheme.Scheme})
}

// newMapper returns a RESTMapper whose discovery calls have a deadline. They take no context.
func newMapper(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
	bounded := *httpClient
	bounded.Timeout = callTimeout
	return apiutil.NewDynamicRESTMapper(config, &bounded)
}

func cacheSynced(informers cache.Informers) healthz.Checker {
	return func(req *http.Request) error {
		ctx, cancel := context.WithTimeout(req.Context(), 500*time.Millisecond)
		defer cancel()
		if !informers.WaitForCacheSync(ctx) {
			return errors.New("the cache has not synced yet")
		}
		return nil
	}
}
