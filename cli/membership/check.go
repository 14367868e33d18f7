package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// checkSpoke refuses, before anything changes, what the hub would refuse afterwards.
func (j *Join) checkSpoke(ctx context.Context, p *pendingSeed) error {
	id, err := clusterID(ctx, j.Spoke)
	if err != nil {
		return err
	}
	if own := seedstatus.ClusterID(p.stored); own != "" && own != id {
		return fmt.Errorf(`the Seed %s is already connected to another cluster: choose another name, or run "seedbed leave %[1]s" first`, j.Name)
	}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, &seedbed.Fleet{}); err == nil {
		return errors.New("the spoke's kubeconfig leads to a hub's own cluster, which cannot be a Seed")
	} else if !crds.IsUnserved(err) {
		return err
	}

	seeds := &seedbed.SeedList{}
	if err := j.Hub.List(ctx, seeds); err != nil {
		return err
	}
	for _, other := range seeds.Items {
		if other.Name != j.Name && other.Status.ClusterID == id {
			return fmt.Errorf("this cluster is already Seed %s", other.Name)
		}
	}

	seedlet := &seedbed.Seedlet{}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil && !crds.IsUnserved(err) {
		return err
	}
	return credential.CheckFleet(seedlet, p.fleet.Spec.ID)
}

func clusterID(ctx context.Context, cluster client.Reader) (string, error) {
	system := &corev1.Namespace{}
	if err := cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return "", fmt.Errorf("reach the spoke: %w", err)
	}
	return string(system.UID), nil
}

// reclaim lets this hub take the spoke back from one that has taken it over.
func (j *Join) reclaim(ctx context.Context) error {
	seedlet := &seedbed.Seedlet{}
	if err := j.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil || len(seedlet.Spec.FormerHubs) == 0 {
		return client.IgnoreNotFound(err)
	}
	hub, err := clusterID(ctx, j.Hub)
	if err != nil {
		return err
	}
	before := client.MergeFrom(seedlet.DeepCopy())
	seedlet.Spec.FormerHubs = slices.DeleteFunc(seedlet.Spec.FormerHubs, func(former string) bool { return former == hub })
	return j.Spoke.Patch(ctx, seedlet, before)
}
