// Package spoke wires up the seedlet process.
//
// It is not part of Seedbed's public Go API.
package spoke

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/controllers/spoke/register"
	"github.com/seedbed-dev/seedbed/controllers/spoke/report"
	"github.com/seedbed-dev/seedbed/controllers/spoke/sandbox"
	"github.com/seedbed-dev/seedbed/internal/crds"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/manifests"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=seedbed-system
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=create
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=seedlets.seedbed.dev,verbs=get;update

// Options holds the seedlet's flags.
type Options struct {
	daemon.Options
	SandboxRuntime string
	JoinTokenFile  string
	Seed           string
	Terms          credential.Terms
}

// AddFlags declares the seedlet's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Options.AddFlags(flags)
	flags.StringVar(&o.SandboxRuntime, "sandbox-runtime", string(seedbed.SandboxRuntimeBuiltin),
		`"builtin" runs Sandboxes as Pods; "external" leaves them, and their CRDs, to another controller`)
	flags.StringVar(&o.JoinTokenFile, "join-token-file", "", `a file with a token from "seedbed token create", to register this cluster with`)
	flags.StringVar(&o.Seed, "seed", "", "the Seed that this cluster is meant to be; another Seed's token is refused")
	o.Terms.AddFlags(flags)
}

// Run runs the seedlet against its own cluster until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	runtime := seedbed.SandboxRuntime(options.SandboxRuntime)
	if runtime != seedbed.SandboxRuntimeBuiltin && runtime != seedbed.SandboxRuntimeExternal {
		return fmt.Errorf("--sandbox-runtime must be builtin or external, not %q", runtime)
	}
	if err := options.Terms.Validate(); err != nil {
		return err
	}
	live, err := daemon.NewClient(config)
	if err != nil {
		return err
	}
	if err := installCRDs(ctx, live, runtime); err != nil {
		return err
	}
	mgr, err := newManager(config, live, options, runtime)
	if err != nil {
		return err
	}
	if options.Terms.CA, err = kubeconfig.CA(config); err != nil {
		return err
	}
	if err := (&register.Reconciler{
		TokenFile: options.JoinTokenFile, Seed: options.Seed, Namespace: options.Namespace, Terms: options.Terms, Live: live, Clock: clock.RealClock{},
	}).SetupWithManager(mgr); err != nil {
		return err
	}
	log.Log.Info("Starting the seedlet", "version", version.Current, "sandboxRuntime", runtime)
	return mgr.Start(ctx)
}

func installCRDs(ctx context.Context, c client.Client, runtime seedbed.SandboxRuntime) error {
	if runtime == seedbed.SandboxRuntimeExternal {
		return crds.Install(ctx, c, manifests.SeedletCRD)
	}
	if err := crds.CheckSandboxOwner(ctx, c); err != nil {
		return err
	}
	return crds.Install(ctx, c, manifests.SandboxCRD, manifests.SeedletCRD)
}

func newManager(config *rest.Config, live client.Client, options Options, runtime seedbed.SandboxRuntime) (manager.Manager, error) {
	// The seedlet sees only what a hub sent, and what it made of that.
	fromHub, err := labels.Parse(seedbed.FleetLabel)
	if err != nil {
		return nil, err
	}
	selectors := map[client.Object]cache.ByObject{}
	if runtime == seedbed.SandboxRuntimeBuiltin {
		for _, obj := range []client.Object{&agents.Sandbox{}, &corev1.Pod{}, &corev1.PersistentVolumeClaim{}} {
			selectors[obj] = cache.ByObject{Label: fromHub}
		}
	}
	mgr, err := options.NewManager(config, "seedbed-seedlet", cache.Options{ByObject: selectors})
	if err != nil {
		return nil, err
	}

	served, err := discovery.NewDiscoveryClientForConfig(config) // has a timeout by default
	if err != nil {
		return nil, err
	}
	err = (&report.Reconciler{
		Runtime: runtime, Discovery: served, Clock: clock.RealClock{},
		InstallCRDs: func(ctx context.Context) error { return installCRDs(ctx, live, runtime) },
	}).SetupWithManager(mgr)
	if err == nil && runtime == seedbed.SandboxRuntimeBuiltin {
		err = (&sandbox.Reconciler{Clock: clock.RealClock{}}).SetupWithManager(mgr)
	}
	return mgr, err
}
