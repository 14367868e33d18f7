package devfleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/kubeconfig"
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

	etcd, err := controlplane.StartEtcd(ctx, filepath.Join(f.hub.stateDir, "etcd"), filepath.Join(f.logDir(), "etcd.log"))
	if err != nil {
		return err
	}
	f.onStop(etcd.Stop)
	f.programs, f.etcdURL = programs, etcd.URL
	if err := each(ctx, f.Clusters(), f.startLocalCluster); err != nil {
		return err
	}

	f.say("Starting the hub and the seedlets.")
	if err := each(ctx, f.Clusters(), f.startLocalSeedbed); err != nil {
		return err
	}
	if err := f.awaitHub(ctx); err != nil {
		return err
	}
	return each(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		return f.join(ctx, spoke, "local (simulated nodes)", nil)
	})
}

func (f *Fleet) startLocalCluster(ctx context.Context, cluster *Cluster) error {
	if f.options.Audit {
		cluster.auditLog = filepath.Join(cluster.stateDir, "audit.log")
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Name: cluster.Name, Programs: f.programs, EtcdURL: f.etcdURL,
		StateDir: cluster.stateDir, LogDir: f.logDir(), AuditLog: cluster.auditLog,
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

// startLocalSeedbed installs the cluster's chart with no Pods, and runs the program as the chart's account.
func (f *Fleet) startLocalSeedbed(ctx context.Context, cluster *Cluster) error {
	chart, values := cluster.chart(), install.Values{"replicas": 0}
	if cluster == f.hub {
		address, err := process.FreeAddress(ctx)
		if err != nil {
			return err
		}
		gateway := netip.MustParseAddrPort(address)
		values["gateway"] = install.Values{"externalName": gateway.Addr().String(), "port": int(gateway.Port())}
		cluster.flags = append(cluster.flags, "--gateway-bind-address="+address)
		if values["ocm"] = (install.Values{"enabled": f.options.OCM}); f.options.OCM {
			cluster.flags = append(cluster.flags, "--ocm")
		}
	}
	if err := chart.Install(ctx, cluster.Client, values, quiet); err != nil {
		return err
	}
	if err := f.prepareProgram(ctx, cluster); err != nil {
		return err
	}
	return cluster.seedbed.start(ctx, nil)
}

func (f *Fleet) prepareProgram(ctx context.Context, cluster *Cluster) error {
	chart := cluster.chart()
	// Unlike a token of the account's own, impersonation does not lapse under a long-running demo.
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = serviceaccount.MakeUsername(seedbed.SystemNamespace, string(chart))
	command := strings.TrimPrefix(string(chart), "seedbed-")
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
		process: process.New(f.options.Binary, filepath.Join(f.logDir(), fmt.Sprintf("%s-seedbed.log", cluster.Name))),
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
