// Package egress sets up the process of a spoke's egress proxy. The proxy itself is in spoke/egress.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/spoke/egress"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=services,resourceNames=seedbed-egress,verbs=get,namespace=seedbed-system

// Run runs the egress proxy against its own cluster until ctx is cancelled.
func Run(ctx context.Context, config *rest.Config, options daemon.Options) error {
	hasBinding, err := labels.Parse(seedbed.BindingIDLabel)
	if err != nil {
		return err
	}
	mgr, err := options.NewManager(config, seedbed.EgressProxyName, cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: hasBinding, Transform: trimPod}}})
	if err != nil {
		return err
	}
	proxy, decisions := newProxy(options.Namespace)
	if proxy.Address, err = lookup.EgressProxy(ctx, mgr.GetAPIReader(), options.Namespace); err != nil {
		return err
	}
	resolver, err := dns.ClientConfigFromFile(lookup.ResolvConf)
	if err != nil {
		return fmt.Errorf("read the cluster's DNS servers: %w", err)
	}
	for _, server := range resolver.Servers {
		proxy.Upstreams = append(proxy.Upstreams, net.JoinHostPort(server, resolver.Port))
	}
	synced, err := notify.OnChange(ctx, mgr.GetCache(), &corev1.Pod{}, proxy.Pods.Observe)
	knowsPods := func(*http.Request) error {
		if !synced() {
			return errors.New("the proxy has not listed the Pods yet")
		}
		return nil
	}
	if err := errors.Join(err, mgr.AddReadyzCheck("pods", knowsPods), mgr.Add(proxy), ctrlmetrics.Registry.Register(decisions)); err != nil {
		return err
	}
	log.Log.Info("Starting the egress proxy", "version", version.Current, "address", proxy.Address)
	return mgr.Start(ctx)
}

func newProxy(namespace string) (*egress.Proxy, prometheus.Collector) {
	decisions := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "seedbed_egress_decisions_total",
		Help: "The number of DNS queries, HTTP requests and TLS connections of Sandboxes with an egress rule, by protocol and by whether the rule allowed them.",
	}, []string{"protocol", "allowed"})
	return &egress.Proxy{
		Pods: &egress.Pods{}, LeaseHost: "seedbed-seedlet." + namespace + ".svc", Dial: new(net.Dialer).DialContext,
		Resolve: func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		},
		Count: func(protocol string, allowed bool) { decisions.WithLabelValues(protocol, fmt.Sprint(allowed)).Inc() },
	}, decisions
}

// trimPod keeps only what the proxy reads, so that its memory holds no Pod's environment.
func trimPod(obj any) (any, error) {
	pod, isPod := obj.(*corev1.Pod)
	if !isPod {
		return obj, nil
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp,
			Labels: map[string]string{seedbed.NetworkKey: pod.Labels[seedbed.NetworkKey]}, Annotations: map[string]string{seedbed.NetworkKey: pod.Annotations[seedbed.NetworkKey]},
		},
		Spec:   corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork},
		Status: corev1.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs},
	}, nil
}
