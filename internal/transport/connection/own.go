package connection

import (
	"context"

	"k8s.io/client-go/rest"
)

// OpenOwn returns a seedlet's own cluster as a Spoke, until ctx ends. It does not wait for the cache.
func OpenOwn(ctx context.Context, config *rest.Config, options Options) (*Spoke, error) {
	e, err := dialConfig(rest.CopyConfig(config), &failures{})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, e.close)
	return startSpoke(ctx, e, options.Kinds, options)
}
