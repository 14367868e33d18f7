package devfleet

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/membership"
)

// join makes the spoke a Seed as "seedbed join" does, to be reached through its fault proxy.
func (f *Fleet) join(ctx context.Context, spoke *Cluster, location string, values install.Values) error {
	join := &membership.Join{
		Declaration: membership.Declaration{Name: spoke.Name, Location: location},
		Hub:         f.hub.Client, Spoke: spoke.Client, SpokeConfig: spoke.Config,
		Terms:           credential.Terms{Server: spoke.InternalServer},
		Values:          values,
		AdoptNamespaces: []string{metav1.NamespaceDefault},
		Say:             quiet,
	}
	if err := join.Run(ctx); err != nil {
		return fmt.Errorf("%w (the logs are in %s)", err, f.logDir())
	}
	return nil
}

// awaitHub returns once a hub leads, which join relies on, and the gateway answers.
func (f *Fleet) awaitHub(ctx context.Context) error {
	if err := install.AwaitLeader(ctx, f.hub.Client, quiet); err != nil {
		return err
	}
	return install.AwaitGateway(ctx, f.hub.Client, quiet)
}

func quiet(string, ...any) {}
