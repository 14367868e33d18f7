package hub

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// measure returns what starts the fleet's metrics, once this process leads.
func measure(mgr manager.Manager, provider *connection.Provider, spokes transport.Transport, identity connection.Options, claims *metrics.Claims) manager.RunnableFunc {
	stopwatch := metrics.NewStopwatch(identity.Clock, identity.Kinds)
	spokes.Subscribe(stopwatch.Arrived)
	return func(ctx context.Context) error {
		for _, kind := range identity.Kinds {
			_, err := workload.OnChange(ctx, mgr.GetCache(), kind, func(w workload.Workload, gone bool) { stopwatch.Observe(kind.Name(), w, gone) })
			if err != nil {
				return err
			}
		}
		register := ctrlmetrics.Registry.Register
		return errors.Join(register(stopwatch), register(claims), register(metrics.Fleet{Hub: mgr.GetCache(), Failures: provider.Failures}))
	}
}
