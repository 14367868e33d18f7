package devfleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

func (f *Fleet) startLocal(ctx context.Context) error {
	programs, err := assets.Find(ctx, f.say)
	if err != nil {
		return err
	}
	f.say("Starting a hub and %d spoke(s) on loopback. The API servers and etcd are real.", len(f.spokes))
	f.say("Nodes, kubelets and storage are simulated: Pods report Running, but no container runs.")
	if programs.ControllerManager == "" {
		f.say("There is no kube-controller-manager, so there is no garbage collection, no namespace deletion, no ResourceQuota, and no Pods for applications.")
	}

	etcd, err := controlplane.StartEtcd(ctx, f.options.Binary, filepath.Join(f.hub.stateDir, "etcd"), filepath.Join(f.logDir(), "etcd.log"), f.options.ControlPlaneEnv)
	if err != nil {
		return err
	}
	f.onStop(etcd.Stop)
	f.programs, f.etcdURL = programs, etcd.URL
	if err := each(ctx, f.Clusters(), f.startLocalCluster); err != nil {
		return err
	}

	f.say("Starting the hub and the seedlets.")
	if err := f.installLocalHub(ctx, f.hub); err != nil {
		return err
	}
	return each(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		return f.installLocal(ctx, spoke, joinArgs(spoke, f.hub.Kubeconfig, spoke.Kubeconfig, "local (simulated nodes)"))
	})
}

func (f *Fleet) startLocalCluster(ctx context.Context, cluster *Cluster) error {
	if f.options.Audit {
		cluster.audit.path = filepath.Join(cluster.stateDir, "audit.log")
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Name: cluster.Name, Programs: f.programs, EtcdURL: f.etcdURL,
		StateDir: cluster.stateDir, LogDir: f.logDir(), AuditLog: cluster.audit.path, Env: f.options.ControlPlaneEnv,
	})
	if err != nil {
		return err
	}
	f.onStop(plane.Stop)
	cluster.plane, cluster.InternalServer = plane, plane.Admin.Host
	if err := errors.Join(cluster.connect(plane.Admin), kubeconfig.Write(cluster.Kubeconfig, cluster.Name, plane.Admin)); err != nil || cluster == f.hub {
		return err
	}

	proxy, err := faultproxy.Listen(ctx, "127.0.0.1:0", plane.Address)
	if err != nil {
		return err
	}
	f.onStop(proxy.Close)
	cluster.proxy, cluster.InternalServer = proxy, "https://"+proxy.Address()
	wardenPort, stopSimulator, err := simulator.Start(ctx, cluster.Name, plane.Admin)
	if err != nil {
		return err
	}
	f.onStop(stopSimulator)
	leases, err := process.FreeAddress(ctx)
	cluster.flags = []string{"--warden-image=simulated", fmt.Sprint("--warden-port=", wardenPort), "--lease-bind-address=" + leases, "--lease-url=http://" + leases}
	return err
}

func (f *Fleet) installLocalHub(ctx context.Context, hub *Cluster) error {
	address, err := process.FreeAddress(ctx)
	if err != nil {
		return err
	}
	hub.flags = append(hub.flags, "--gateway-bind-address="+address, fmt.Sprint("--ocm=", f.options.OCM))
	gateway := netip.MustParseAddrPort(address)
	values := fmt.Sprintf("gateway.externalName=%s,gateway.port=%d,ocm.enabled=%t", gateway.Addr(), gateway.Port(), f.options.OCM)
	return f.installLocal(ctx, hub, []string{"install", "--kubeconfig", hub.Kubeconfig, "--set", values})
}

// installLocal runs a seedbed command that installs the cluster's chart, with no Pods. The command waits
// for the hub or the seedlet, so that is started as a process as soon as its Deployment exists.
func (f *Fleet) installLocal(ctx context.Context, cluster *Cluster, args []string) error {
	if err := f.prepareProgram(ctx, cluster); err != nil {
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
		if _, err := cluster.awaitDeployment(ctx, exists); err != nil {
			return err
		}
		return cluster.seedbed.start(ctx, nil)
	})
	return group.Wait()
}

func (f *Fleet) prepareProgram(ctx context.Context, cluster *Cluster) error {
	// Unlike a token of the account's own, impersonation does not lapse under a long-running demo.
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = serviceaccount.MakeUsername(seedbed.SystemNamespace, cluster.chart())
	command := cluster.daemonCommand()
	path := filepath.Join(cluster.stateDir, command+".kubeconfig")
	if err := kubeconfig.Write(path, cluster.Name, config); err != nil {
		return err
	}
	health, err := process.FreeAddress(ctx)
	if err != nil {
		return err
	}
	metrics, err := process.FreeAddress(ctx)
	if err != nil {
		return err
	}

	local := &localProgram{
		process: process.New(f.options.DaemonBinary, filepath.Join(f.logDir(), fmt.Sprintf("%s-seedbed.log", cluster.Name))),
		ready:   "http://" + health + "/readyz",
		args: append([]string{
			command, "--kubeconfig", path, "--log-format", "console", "--leader-elect-id", "devfleet-" + cluster.Name,
			"--health-probe-bind-address", health, "--metrics-bind-address", metrics,
		}, cluster.flags...),
	}
	cluster.seedbed, cluster.metricsURL = local, "http://"+metrics+"/metrics"
	f.onStop(local.process.Kill)
	return nil
}

type localProgram struct {
	process *process.Process
	args    []string
	ready   string
}

func (p *localProgram) start(ctx context.Context, flags []string) error {
	return p.process.Start(ctx, slices.Concat(p.args, flags), process.HTTPReady(http.DefaultClient, p.ready))
}

func (p *localProgram) kill(context.Context) error { return p.process.Kill() }
