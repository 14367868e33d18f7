// Package lookup reads what both the Sandbox controller and the application controller need to know about their spoke: the
// settings of a datacenter, the PVCs of a copy, and warning Events.
package lookup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Datacenter returns the Pod settings of the copy's datacenter, after checking that the copy may run in its namespace. The
// error is shown to the workload's owner.
func Datacenter(ctx context.Context, cache, live client.Reader, obj client.Object) (settings seedbed.PodSettings, err error) {
	if err := CheckNamespace(ctx, cache, live, obj.GetNamespace()); err != nil {
		return settings, err
	}
	seedlet, name := &seedbed.Seedlet{}, obj.GetLabels()[seedbed.DatacenterLabel]
	if err := cache.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil {
		return settings, fmt.Errorf("read the spoke's datacenters: %w", err)
	}
	settings, ok := seedlet.Spec.Datacenters[name]
	if !ok {
		return settings, fmt.Errorf("the Seed has no datacenter %q: an admin must declare it again", name)
	}
	return settings, nil
}

// CheckNamespace keeps anyone who holds the hub's credential from running or reaching Pods in namespaces such as kube-system.
func CheckNamespace(ctx context.Context, cache, live client.Reader, name string) error {
	key, namespace := client.ObjectKey{Name: name}, &corev1.Namespace{}
	if cache.Get(ctx, key, namespace) == nil && workload.NamespaceAllowsHub(namespace) {
		return nil
	}
	if err := live.Get(ctx, key, namespace); err != nil || workload.NamespaceAllowsHub(namespace) {
		return err
	}
	return fmt.Errorf("the hub may not use the spoke's namespace %s: the spoke's admin can allow that with the label %s=true", name, seedbed.AdoptedLabel)
}
