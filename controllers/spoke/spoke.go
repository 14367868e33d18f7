// Package spoke declares the seedlet's flags, and sets up its manager and controllers.
package spoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/controllers/spoke/application"
	"github.com/seedbed-dev/seedbed/controllers/spoke/heartbeat"
	"github.com/seedbed-dev/seedbed/controllers/spoke/namespace"
	"github.com/seedbed-dev/seedbed/controllers/spoke/registration"
	"github.com/seedbed-dev/seedbed/controllers/spoke/sandbox"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/fencing"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/render/sidecar"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
	"github.com/seedbed-dev/seedbed/spoke/linkserver"
	"github.com/seedbed-dev/seedbed/spoke/trust"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=seedbed-system
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=create
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=seedlets.seedbed.dev,verbs=get;update

// upstreamNamespace is where OpenKruise's controller runs by default.
const upstreamNamespace = "sandbox-system"

// Options holds the seedlet's flags.
type Options struct {
	daemon.Options
	SandboxRuntime   string
	SidecarNamespace string
	Applications     bool
	Link             LinkOptions
	Warden           wardenpod.Options
	Agent            agentpod.Options
	LeaseAddress     string
	Isolate          bool
	Isolation        isolation.Options
	Network          networkpod.Options
	JoinTokenFile    string
	Seed             string
	Tunnel           bool
	Credential       credential.Options
}

// AddFlags declares the seedlet's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Options.AddFlags(flags)
	flags.StringVar(&o.SandboxRuntime, "sandbox-runtime", string(seedbed.SandboxRuntimeBuiltin),
		`what runs Sandboxes: "builtin" is the seedlet itself, and "external" is another controller, which also installs their CRDs`)
	flags.StringVar(&o.SidecarNamespace, "sidecar-namespace", "",
		"namespace of the ConfigMap "+sidecar.ConfigMapName+" (default: the seedlet's namespace, or "+upstreamNamespace+" with an external runtime)")
	flags.BoolVar(&o.Applications, "applications", true, "run Erdas and PodSpecApps")
	o.Link.addFlags(flags)
	flags.StringVar(&o.Warden.Image, "warden-image", "", "image of the warden, the sidecar that freezes Pods. The chart sets it to the seedlet's own image. Without it, Sandboxes with persistentContents are not placed on this spoke")
	flags.Uint16Var(&o.Warden.Port, "warden-port", wardenpod.DefaultPort, "port on which the warden listens in a Pod")
	flags.StringSliceVar(&o.Warden.PullSecrets, "warden-pull-secret", nil, "image pull Secret for the image of the warden and the agent. It must exist in each Pod's namespace")
	flags.StringVar(&o.Agent.Image, "agent-image", "", "image of the agent, which is the runtime "+agents.RuntimeAgent+" unless the ConfigMap "+sidecar.ConfigMapName+" has one. The chart sets it to the warden's image")
	flags.Uint16Var(&o.Agent.LinkPort, "agent-port", agentapi.DefaultLinkPort, "port on which the agent listens for the seedlet in a Pod")
	flags.StringVar(&o.Warden.LeaseURL, "lease-url", "", "URL at which Pods reach --lease-bind-address. The chart sets it to the seedlet's Service. Without it, workloads with the failover mode Fenced are not placed on this spoke")
	flags.StringVar(&o.LeaseAddress, "lease-bind-address", ":8082", "address on which the seedlet serves fencing leases to wardens")
	flags.BoolVar(&o.Isolate, "isolate", true, "create NetworkPolicies that keep workloads' Pods from reaching other namespaces and private addresses")
	flags.StringSliceVar(&o.Isolation.From, "allow-ingress", nil, "CIDR that may reach workloads' Pods despite --isolate")
	flags.StringSliceVar(&o.Isolation.To, "allow-egress", nil, "private CIDR that workloads' Pods may reach despite --isolate")
	addNetworkFlags(flags, &o.Network)
	flags.StringVar(&o.JoinTokenFile, "join-token-file", "", `file with a token from "seedbed token create", with which the seedlet registers this cluster`)
	flags.StringVar(&o.Seed, "seed", "", "name of this cluster's Seed. The seedlet refuses a join token for any other Seed")
	flags.BoolVar(&o.Tunnel, "tunnel", false, "register only as a tunnelled Seed. The seedlet refuses a join token for a direct Seed")
	o.Credential.AddFlags(flags)
}

// Run runs the seedlet against its own cluster until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	runtime := seedbed.SandboxRuntime(options.SandboxRuntime)
	if runtime != seedbed.SandboxRuntimeBuiltin && runtime != seedbed.SandboxRuntimeExternal {
		return fmt.Errorf("--sandbox-runtime must be builtin or external, not %q", runtime)
	}
	if options.Warden.Port == 0 || options.Agent.LinkPort == 0 {
		return errors.New("--warden-port and --agent-port must not be 0")
	}
	var badFrom, badTo error
	options.Isolation.From, badFrom = tenancy.ParseCIDRs(options.Isolation.From)
	options.Isolation.To, badTo = tenancy.ParseCIDRs(options.Isolation.To)
	if err := errors.Join(badFrom, badTo, options.Credential.Validate()); err != nil {
		return err
	}
	live, err := daemon.NewClient(config)
	if err != nil {
		return err
	}
	own, err := ownKinds(ctx, live, options)
	if err != nil {
		return err
	}
	if err := installCRDs(ctx, live, own); err != nil {
		return err
	}
	if options.Agent.PullSecrets = options.Warden.PullSecrets; options.Agent.Image != "" || options.Warden.Image != "" {
		if options.Agent.Key, err = loadAgentKey(ctx, live, options.Namespace); err != nil {
			return err
		}
		options.Warden.Key = options.Agent.Key
	}
	if err := options.completeNetwork(ctx, live); err != nil {
		return err
	}
	mgr, err := newManager(ctx, config, options, own)
	if err != nil {
		return err
	}
	if options.Credential.CA, err = kubeconfig.CA(config); err != nil {
		return err
	}
	streams, err := newStreams(mgr, live, options)
	if err != nil {
		return err
	}
	if err := addControllers(ctx, mgr, live, options, own, streams); err != nil {
		return err
	}
	token := registration.TokenFile{Path: options.JoinTokenFile, Seed: options.Seed, OnlyTunnel: options.Tunnel, Clock: clock.RealClock{}}
	dialer, err := addLink(ctx, mgr, live, options, token, streams)
	if err != nil {
		return err
	}
	if err := (&registration.Reconciler{
		Token: token, Namespace: options.Namespace, Credential: options.Credential, Dialer: dialer, Live: live, Clock: clock.RealClock{},
	}).SetupWithManager(mgr); err != nil {
		return err
	}
	log.Log.Info("Starting the seedlet", "version", version.Current, "sandboxRuntime", runtime)
	return mgr.Start(ctx)
}

func newManager(ctx context.Context, config *rest.Config, options Options, own []workload.Kind) (manager.Manager, error) {
	// The cache holds only the copies that a hub has sent, and the objects that the seedlet has created for them.
	fromHub, err := labels.Parse(seedbed.FleetLabel)
	hasBinding, otherErr := labels.Parse(seedbed.BindingIDLabel)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	sidecars := options.sidecarConfig()
	named := func(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }
	selectors := map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}: {Namespaces: map[string]cache.Config{sidecars.Namespace: {}}, Field: named(sidecars.Name)},
		&corev1.Secret{}:    {Namespaces: map[string]cache.Config{options.Namespace: {}}, Field: named(seedbed.LinkName)},
		// The link also leads to the Pods of an external runtime, which have a binding id but no fleet id.
		&corev1.Pod{}:                {Label: hasBinding},
		&rbacv1.RoleBinding{}:        {Field: named(namespace.Role)},
		&rbacv1.ClusterRole{}:        {Field: named(namespace.Role)},
		&rbacv1.ClusterRoleBinding{}: {Field: named(trust.Binding)},
	}
	// These kinds include the PVCs of a Sandbox.
	made := application.Watched()
	for _, kind := range own {
		made = append(made, kind.New().Object())
	}
	for _, obj := range made {
		if _, isPod := obj.(*corev1.Pod); !isPod {
			selectors[obj] = cache.ByObject{Label: fromHub}
		}
	}
	mgr, err := options.NewManager(config, "seedbed-seedlet", cache.Options{ByObject: selectors})
	if err != nil {
		return nil, err
	}
	return mgr, indexByBinding(ctx, mgr.GetFieldIndexer(), own)
}

// sidecarConfig names the ConfigMap that configures the sidecars.
func (o *Options) sidecarConfig() client.ObjectKey {
	byDefault := o.Namespace
	if o.SandboxRuntime != string(seedbed.SandboxRuntimeBuiltin) {
		byDefault = upstreamNamespace
	}
	return client.ObjectKey{Namespace: cmp.Or(o.SidecarNamespace, byDefault), Name: sidecar.ConfigMapName}
}

func addControllers(ctx context.Context, mgr manager.Manager, live client.Client, options Options, own []workload.Kind, streams *linkserver.Streams) error {
	config, builtin, sidecars := mgr.GetConfig(), slices.Contains(own, workload.Sandboxes), options.sidecarConfig()
	served, err := discovery.NewDiscoveryClientForConfig(config) // This client has a timeout by default.
	if err != nil {
		return err
	}
	clk, namespaces := clock.RealClock{}, &namespace.Reconciler{Namespace: options.Namespace}
	if options.Isolate {
		namespaces.Isolation = &options.Isolation
	}
	var leases *fencing.Server
	if builtin && options.Warden.Image != "" && options.Warden.LeaseURL != "" {
		leases = &fencing.Server{Address: options.LeaseAddress, Clock: clk}
		_, port, badAddress := net.SplitHostPort(options.LeaseAddress)
		options.Isolation.LeasePort = intstr.Parse(port)
		err = cmp.Or(badAddress, mgr.Add(leases))
	}
	err = errors.Join(err,
		(&heartbeat.Reconciler{
			Runtime: seedbed.SandboxRuntime(options.SandboxRuntime), Own: own, Sleep: builtin, Freeze: builtin && options.Warden.Image != "", Agent: builtin && options.Agent.Image != "",
			Link: linkEnd(config, options), Leases: leases, Sidecars: sidecars, Discovery: served, Clock: clk,
			Network:     heartbeat.NetworkProbe{Options: options.Network, Isolation: options.Isolation, Seedlet: client.ObjectKey{Namespace: options.Namespace, Name: options.LeaderID}},
			InstallCRDs: func(ctx context.Context) error { return installCRDs(ctx, live, own) },
		}).SetupWithManager(mgr),
		namespaces.SetupWithManager(ctx, mgr),
	)
	for _, kind := range own {
		if kind == workload.Sandboxes {
			err = errors.Join(err, (&sandbox.Reconciler{
				Sidecars: sidecars, Warden: options.Warden, Agent: options.Agent, Network: options.Network, PodAddresses: options.Isolation.PodAddresses,
				Activity: streams.Activity, DialAgent: streams.DialAgent, Clock: clk,
			}).SetupWithManager(mgr))
		} else {
			err = errors.Join(err, (&application.Reconciler{Kind: kind, Warden: options.Warden, Clock: clk}).SetupWithManager(mgr))
		}
	}
	return err
}
