package devfleet

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
	"github.com/seedbed-dev/seedbed/devfleet/internal/controlplane"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/devfleet/internal/proxy"
	"github.com/seedbed-dev/seedbed/devfleet/internal/simulator"
	"github.com/seedbed-dev/seedbed/internal/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

func (f *Fleet) startLocal(ctx context.Context) error {
	programs, err := assets.Find(ctx, f.say)
	if err != nil {
		return err
	}
	f.say("Starting a hub and %d spoke(s) on loopback. The API servers and etcd are real.", len(f.spokes))
	f.say("Nodes, kubelets and storage are simulated: Pods report Running, but no container runs.")
	if programs.ControllerManager == "" {
		f.say("There is no kube-controller-manager, so there is no garbage collection, no namespace deletion, and no ResourceQuota.")
	}

	etcd, err := controlplane.StartEtcd(ctx, filepath.Join(f.hub.stateDir, "etcd"), filepath.Join(f.logDir(), "etcd.log"))
	if err != nil {
		return err
	}
	f.onStop(etcd.Stop)
	err = each(ctx, f.Clusters(), func(ctx context.Context, cluster *Cluster) error {
		return f.startLocalCluster(ctx, cluster, programs, etcd.URL)
	})
	if err != nil {
		return err
	}

	f.say("Starting the hub and the seedlets.")
	if err := each(ctx, f.Clusters(), f.startLocalSeedbed); err != nil {
		return err
	}
	return each(ctx, f.spokes, f.registerLocal)
}

func (f *Fleet) startLocalCluster(ctx context.Context, cluster *Cluster, programs assets.Programs, etcdURL string) error {
	if f.options.Audit {
		cluster.auditLog = filepath.Join(cluster.stateDir, "audit.log")
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Name: cluster.Name, Programs: programs, EtcdURL: etcdURL,
		StateDir: cluster.stateDir, LogDir: f.logDir(), AuditLog: cluster.auditLog,
	})
	if err != nil {
		return err
	}
	f.onStop(plane.Stop)
	if err := cluster.connect(plane.Admin); err != nil || cluster == f.hub {
		return err
	}

	if cluster.proxy, err = proxy.Listen(ctx, "127.0.0.1:0", plane.Address); err != nil {
		return err
	}
	f.onStop(cluster.proxy.Close)
	stopSimulator, err := simulator.Start(ctx, cluster.Name, plane.Admin)
	if err != nil {
		return err
	}
	f.onStop(stopSimulator)
	return nil
}

func (c *Cluster) connect(admin *rest.Config) (err error) {
	c.Config = admin
	if c.Client, err = client.NewWithWatch(admin, client.Options{Scheme: scheme.Scheme}); err != nil {
		return err
	}
	return kubeconfig.Write(c.Kubeconfig, c.Name, admin)
}

// startLocalSeedbed runs the hub or the seedlet with the rights that it ships with.
func (f *Fleet) startLocalSeedbed(ctx context.Context, cluster *Cluster) error {
	command := "seedlet"
	if cluster == f.hub {
		command = "hub"
	}
	config, err := install(ctx, cluster, command)
	if err != nil {
		return err
	}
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
		args: []string{
			command, "--kubeconfig", path, "--log-format", "console", "--leader-elect-id", "devfleet-" + cluster.Name,
			"--health-probe-bind-address", health, "--metrics-bind-address", metrics,
		},
	}
	cluster.seedbed = local
	f.onStop(local.process.Kill)
	return local.start(ctx, nil)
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
