package devfleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

func (f *Fleet) startLocal(ctx context.Context) error {
	for _, version := range f.options.Kubernetes {
		programs, err := assets.Find(ctx, strings.TrimSpace(version), f.reportProgress)
		if err != nil {
			return err
		}
		f.programs = append(f.programs, programs)
	}
	f.reportProgress("Starting a hub and %d spoke(s) on loopback. The API servers and etcd are real.", len(f.spokes))
	f.reportProgress("Nodes, kubelets and storage are simulated: Pods report Running, but no container runs.")
	if slices.ContainsFunc(f.programs, func(programs assets.Programs) bool { return programs.ControllerManager == "" }) {
		if f.options.Tunnel {
			return errors.New("a tunnel needs kube-controller-manager, which issues the seedlets' tokens: put it beside kube-apiserver")
		}
		f.reportProgress("No kube-controller-manager was found, so there is no garbage collection, no namespace deletion, no ResourceQuota, and no Pods for applications.")
	}

	etcd, err := controlplane.StartEtcd(ctx, f.options.Binary, filepath.Join(f.hub.stateDir, "etcd"), filepath.Join(f.logDir(), "etcd.log"), f.options.ControlPlaneEnv)
	if err != nil {
		return err
	}
	f.onStop(etcd.Stop)
	f.etcdURL = etcd.URL
	if err := forEachCluster(ctx, f.Clusters(), f.startLocalCluster); err != nil {
		return err
	}

	f.reportProgress("Starting the hub and the seedlets.")
	if err := f.installLocalHub(ctx, f.hub); err != nil {
		return err
	}
	if err := f.startLocalEdge(ctx); err != nil {
		return err
	}
	return forEachCluster(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		return f.installLocal(ctx, spoke, f.joinArgs(spoke, f.hub.Kubeconfig, spoke.Kubeconfig, "local (simulated nodes)"))
	})
}

func (f *Fleet) startLocalCluster(ctx context.Context, cluster *Cluster) error {
	if f.options.Audit {
		cluster.audit.path = filepath.Join(cluster.stateDir, "audit.log")
	}
	controlPlane, err := controlplane.Start(ctx, controlplane.Options{
		Name: cluster.Name, Programs: f.programsOf(cluster), EtcdURL: f.etcdURL,
		StateDir: cluster.stateDir, LogDir: f.logDir(), AuditLog: cluster.audit.path, Env: f.options.ControlPlaneEnv,
	})
	if err != nil {
		return err
	}
	f.onStop(controlPlane.Stop)
	cluster.controlPlane, cluster.InternalServer = controlPlane, controlPlane.Admin.Host
	err = errors.Join(cluster.connect(controlPlane.Admin), kubeconfig.Write(cluster.Kubeconfig, cluster.Name, controlPlane.Admin))
	if err != nil || cluster == f.hub {
		return err
	}

	// Only a spoke has a fault proxy and simulated nodes.
	proxy, err := faultproxy.Listen(ctx, "127.0.0.1:0", controlPlane.Address)
	if err != nil {
		return err
	}
	f.onStop(proxy.Close)
	cluster.proxy, cluster.InternalServer = proxy, "https://"+proxy.Address()
	hubProxy, err := proxy.ListenForCONNECT(ctx, "127.0.0.1:0", "127.0.0.1")
	if err != nil {
		return err
	}
	cluster.HubProxy = "http://" + hubProxy
	ports, stopSimulator, err := simulator.Start(ctx, cluster.Name, controlPlane.Admin)
	if err != nil {
		return err
	}
	f.onStop(stopSimulator)
	leases, err := process.FreeAddress(ctx)
	links, linksErr := process.FreeAddress(ctx)
	if err := errors.Join(err, linksErr); err != nil {
		return err
	}
	cluster.linkPort = netip.MustParseAddrPort(links).Port()
	cluster.daemonFlags = []string{
		"--warden-image=simulated", fmt.Sprint("--warden-port=", ports.Warden), "--lease-bind-address=" + leases, "--lease-url=http://" + leases,
		"--agent-image=simulated", fmt.Sprint("--agent-port=", ports.Agent), "--network-check-image=simulated", "--simulate-network",
		fmt.Sprint("--link-port=", cluster.linkPort), "--hub-proxy-url=" + cluster.HubProxy,
	}
	return nil
}

// programsOf returns the programs of the Kubernetes version that Options.Kubernetes gives a cluster.
func (f *Fleet) programsOf(cluster *Cluster) assets.Programs {
	if i := slices.Index(f.Clusters(), cluster); i >= 0 && i < len(f.programs) {
		return f.programs[i]
	}
	return f.programs[len(f.programs)-1]
}

func (f *Fleet) installLocalHub(ctx context.Context, hub *Cluster) error {
	address, err := process.FreeAddress(ctx)
	relay, relayErr := process.FreeAddress(ctx)
	if err := errors.Join(err, relayErr); err != nil {
		return err
	}
	hub.daemonFlags = append(hub.daemonFlags, "--gateway-bind-address="+address, "--relay-bind-address="+relay, fmt.Sprint("--ocm=", f.options.OCM))
	gateway := netip.MustParseAddrPort(address)
	hub.relayAddress = relay
	values := fmt.Sprintf("gateway.externalName=%s,gateway.port=%d,ocm.enabled=%t", gateway.Addr(), gateway.Port(), f.options.OCM)
	if f.edgeAddress != "" {
		values += "," + f.edgeValues()
	}
	return f.installLocal(ctx, hub, []string{"install", "--kubeconfig", hub.Kubeconfig, "--set", values})
}

// installLocal runs a seedbed command that installs the cluster's chart with zero replicas. That command waits until the hub or
// the seedlet is running, so installLocal starts it as a local process as soon as its Deployment exists.
func (f *Fleet) installLocal(ctx context.Context, cluster *Cluster, args []string) error {
	if err := f.prepareDaemon(ctx, cluster); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if _, err := process.Run(ctx, nil, f.options.Binary, append(args, "--set", "replicas=0")...); err != nil {
			return fmt.Errorf("%w (the logs are in %s)", err, f.logDir())
		}
		return nil
	})
	group.Go(func() error {
		if _, err := cluster.waitForDeployment(ctx, exists); err != nil {
			return err
		}
		return cluster.daemon.start(ctx, nil)
	})
	return group.Wait()
}

// prepareDaemon sets up the process of the cluster's hub or seedlet, but does not start it.
func (f *Fleet) prepareDaemon(ctx context.Context, cluster *Cluster) error {
	local, err := f.newLocalDaemon(ctx, cluster, cluster.daemonCommand(), cluster.Name+"-seedbed.log", append([]string{"--leader-elect-id", cluster.localPodName()}, cluster.daemonFlags...)...)
	if err == nil {
		cluster.daemon, cluster.metricsURL = local, local.metricsURL
	}
	return err
}

// newLocalDaemon returns the process of one of seedbed's commands, which is not running yet.
func (f *Fleet) newLocalDaemon(ctx context.Context, cluster *Cluster, command, logName string, flags ...string) (*localDaemon, error) {
	// The process impersonates the chart's ServiceAccount, because a token of that account would expire in a long-running demo.
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = serviceaccount.MakeUsername(seedbed.SystemNamespace, "seedbed-"+command)
	path := filepath.Join(cluster.stateDir, command+".kubeconfig")
	health, healthErr := process.FreeAddress(ctx)
	metrics, metricsErr := process.FreeAddress(ctx)
	if err := errors.Join(healthErr, metricsErr, kubeconfig.Write(path, cluster.Name, config)); err != nil {
		return nil, err
	}
	local := &localDaemon{
		process: process.New(f.options.DaemonBinary, filepath.Join(f.logDir(), logName)),
		cluster: cluster, readyURL: "http://" + health + "/readyz", metricsURL: "http://" + metrics + "/metrics",
		args: append([]string{command, "--kubeconfig", path, "--log-format", "console", "--health-probe-bind-address", health, "--metrics-bind-address", metrics}, flags...),
	}
	f.onStop(local.process.Kill)
	return local, nil
}

// localDaemon runs the hub, the edge or the seedlet as a child process.
type localDaemon struct {
	cluster              *Cluster
	process              *process.Process
	args                 []string
	readyURL, metricsURL string
}

func (p *localDaemon) start(ctx context.Context, flags []string) error {
	if err := p.cluster.createLocalPod(ctx); err != nil {
		return err
	}
	return p.process.Start(ctx, slices.Concat(p.args, flags), process.HTTPReady(http.DefaultClient, p.readyURL))
}

func (p *localDaemon) kill(context.Context) error { return p.process.Kill() }

func (c *Cluster) localPodName() string { return "devfleet-" + c.Name }

// createLocalPod creates a simulated Pod that stands for a seedlet's process, because the hub opens a direct Seed's link as a port-forward
// to the seedlet's Pod. The Pod has finished, so it takes none of the spoke's capacity.
func (c *Cluster) createLocalPod(ctx context.Context) error {
	if c.isHub {
		return nil
	}
	pod := simulator.StandInPod(c.Name, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: c.localPodName()}, c.linkPort)
	// The namespace's default ServiceAccount, without which no Pod is admitted, may not exist yet.
	return retry.OnError(wait.Backoff{Steps: 300, Duration: 100 * time.Millisecond}, apierrors.IsForbidden, func() error {
		return client.IgnoreAlreadyExists(c.Client.Create(ctx, pod))
	})
}

// StartSpareHub starts an additional hub that has the same fleet id and is otherwise empty, so that a test can restore a backup
// to it. The new hub runs until the returned stop function or [Fleet.Stop] is called.
//
// StartSpareHub requires the [Local] backend.
func (f *Fleet) StartSpareHub(ctx context.Context) (spare *Cluster, stop func() error, err error) {
	if f.etcdURL == "" {
		return nil, nil, errors.New("only the process that started a local fleet can start a spare hub")
	}
	fleet := &seedbed.Fleet{}
	// The spare hub gets a Fleet of its own, so that it has its own cleanups and can be stopped separately.
	spareFleet := &Fleet{options: f.options, programs: f.programs, etcdURL: f.etcdURL}
	f.onStop(spareFleet.Stop)
	spareFleet.hub = spareFleet.newCluster(fmt.Sprintf("%s-%d", HubName, f.spareHubCount.Add(1)+1))
	for _, step := range []func() error{
		func() error { return f.hub.Client.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) },
		func() error { return os.MkdirAll(spareFleet.hub.stateDir, 0o700) },
		func() error { return spareFleet.startLocalCluster(ctx, spareFleet.hub) },
		func() error {
			spareFleet.hub.daemonFlags = []string{"--fleet-id=" + fleet.Spec.ID}
			return spareFleet.installLocalHub(ctx, spareFleet.hub)
		},
	} {
		if err := step(); err != nil {
			return nil, nil, errors.Join(err, spareFleet.Stop())
		}
	}
	return spareFleet.hub, spareFleet.Stop, nil
}

// StartSpareSpoke starts an additional cluster that has simulated nodes, and on which Seedbed is not installed. After you have
// installed the seedlet's chart there, call [Cluster.Restart] to run the seedlet. The cluster runs until [Fleet.Stop] is
// called.
//
// StartSpareSpoke requires the [Local] backend.
func (f *Fleet) StartSpareSpoke(ctx context.Context, name string) (*Cluster, error) {
	if f.etcdURL == "" {
		return nil, errors.New("only the process that started a local fleet can start a spare spoke")
	}
	spare := f.newCluster(name)
	if err := os.Mkdir(spare.stateDir, 0o700); err != nil {
		return nil, err
	}
	if err := f.startLocalCluster(ctx, spare); err != nil {
		return nil, err
	}
	return spare, f.prepareDaemon(ctx, spare)
}
