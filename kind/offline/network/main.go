// Command network is the network plugin's agent on a node of the offline test clusters. It routes to the Pods of the cluster's
// other nodes, and enforces NetworkPolicy with kube-router's policy controller.
//
// It is only for tests: this version of kube-router has known security flaws.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

func main() { log.Fatal(run(context.Background(), os.Getenv("NODE_NAME"))) }

func run(ctx context.Context, node string) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	client := kubernetes.NewForConfigOrDie(config)
	factory := informers.NewSharedInformerFactory(client, 0)
	nodes, pods, namespaces := factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer(), factory.Core().V1().Namespaces().Informer()
	policies := factory.Networking().V1().NetworkPolicies().Informer()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	settings := options.NewKubeRouterConfig()
	settings.EnableIPv4, settings.HostnameOverride, settings.IPTablesSyncPeriod = true, node, time.Minute
	iptables, ipsets, err := netpol.NewIPTablesHandlers(settings)
	if err != nil {
		return err
	}
	enforcer, err := netpol.NewNetworkPolicyController(client, settings, pods, policies, namespaces, &sync.Mutex{}, iptables, ipsets)
	if err != nil {
		return err
	}
	route := func(obj any) { routeTo(ctx, obj.(*corev1.Node), node) }
	for informer, handler := range map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		nodes: cache.ResourceEventHandlerFuncs{AddFunc: route, UpdateFunc: func(_, obj any) { route(obj) }},
		pods:  enforcer.PodEventHandler, namespaces: enforcer.NamespaceEventHandler, policies: enforcer.NetworkPolicyEventHandler,
	} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
	}

	// The controller blocks unless its heartbeats are read.
	heartbeats, running := make(chan *healthcheck.ControllerHeartbeat), &sync.WaitGroup{}
	go func() {
		for range heartbeats {
		}
	}()
	running.Add(1)
	enforcer.Run(heartbeats, ctx.Done(), running)
	return errors.New("the policy controller has stopped")
}

// routeTo adds the route to the Pods of another node.
func routeTo(ctx context.Context, other *corev1.Node, self string) {
	for _, address := range other.Status.Addresses {
		if other.Name == self || other.Spec.PodCIDR == "" || address.Type != corev1.NodeInternalIP {
			continue
		}
		if output, err := exec.CommandContext(ctx, "ip", "route", "replace", other.Spec.PodCIDR, "via", address.Address).CombinedOutput(); err != nil {
			log.Printf("Cannot route to node %s: %v: %s", other.Name, err, output)
		}
	}
}
