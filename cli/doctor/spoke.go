package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

// newestTested is the newest version of Kubernetes that Seedbed is tested on. Tenants are likely to use the Pod fields that it
// enables by default.
const newestTested = "1.34"

// spokeFeatures is what a seedlet has reported of its cluster. Each field is empty until it has.
type spokeFeatures struct {
	nodes     *seedbed.NodeReport
	podFields []string
}

func featuresOf(seed *seedbed.Seed) spokeFeatures {
	return spokeFeatures{seed.Status.Nodes, seed.Status.Capabilities.PodFields}
}

// check warns of what would keep ordinary workloads off the spoke. otherFields lists the Pod fields that the fleet's spokes support.
func (f spokeFeatures) check(subject string, otherFields []string) (results []Result) {
	if f.nodes != nil && !f.nodes.DefaultStorage {
		results = append(results, Result{
			Warning, subject + " has no default StorageClass, so a workload whose PVC names no class is not placed there.",
			"Give one of the spoke's StorageClasses the annotation storageclass.kubernetes.io/is-default-class=true.",
		})
	}
	expected := podfields.Known(slices.Concat(podfields.OfVersion(newestTested), otherFields))
	if missing := slices.DeleteFunc(expected, func(name string) bool { return slices.Contains(f.podFields, name) }); len(missing) > 0 && f.nodes != nil {
		results = append(results, Result{
			Warning, fmt.Sprintf("%s lacks the Pod field(s) %s, so a workload that uses one is not placed there.", subject, strings.Join(missing, ", ")),
			"Upgrade the spoke's Kubernetes, or enable their feature gates.",
		})
	}
	return results
}

// checkSeedletSpread warns if the loss of one node would leave the spoke without a seedlet, although it has other nodes.
func (d *Doctor) checkSeedletSpread(ctx context.Context) ([]Result, error) {
	pods, err := d.readySeedlets(ctx)
	if len(pods) == 0 {
		return nil, err
	}
	nodes := &corev1.NodeList{}
	if err := d.Cluster.List(ctx, nodes, client.Limit(2)); err != nil || len(nodes.Items) < 2 {
		return nil, err
	}
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != pods[0].Spec.NodeName }) {
		return oneResult(OK, "", "The seedlet has a standby on another node.")
	}
	return oneResult(Warning, "Set the chart value replicas to 2. If it is, delete one of the Pods, so that its replacement is scheduled on another node.",
		"The seedlet runs only on node %s. If that node is lost, the spoke is without a seedlet for about a minute.", pods[0].Spec.NodeName)
}

func (d *Doctor) readySeedlets(ctx context.Context) ([]corev1.Pod, error) {
	deployment, err := install.Seedlet.Deployment(ctx, d.Cluster)
	if deployment == nil {
		return nil, err
	}
	pods := &corev1.PodList{}
	err = d.Cluster.List(ctx, pods, install.Seedlet.Labels(), client.InNamespace(deployment.Namespace))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !podstatus.Ready(&pod) }), err
}
