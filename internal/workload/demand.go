package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/amounts"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
)

// DefaultStorageClass stands for whichever class a spoke has as its default.
const DefaultStorageClass = "(default)"

// Demand is what placement goes by.
type Demand struct {
	Priority int32
	// Pods holds the requests of one Pod of each template.
	Pods []seedbed.Amounts
	// Replicas is what the further Pods of those templates request.
	Replicas seedbed.Amounts
	// PerNode is what it requests again for each of its Nodes after the first.
	PerNode seedbed.Amounts
	// Nodes is zero until it is known where it runs.
	Nodes int64
	// Tolerations are those that its datacenter must have too.
	Tolerations []corev1.Toleration
	// Powers names its kinds that need a spoke's trust.
	Powers []string
	// RuntimeClasses has an entry for each Pod that names one.
	RuntimeClasses []string
	StorageClasses []string
	// Runtimes names the sidecars.
	Runtimes []string
	// Freeze means a pause that keeps memory.
	Freeze bool
	// Fence means the failover mode Fenced.
	Fence bool
	// Volumes means that it keeps data in volume claims.
	Volumes bool
}

// Total returns the requests of all the Pods.
func (d *Demand) Total() seedbed.Amounts {
	return amounts.Sum(amounts.Sum(d.Pods...), d.Replicas, amounts.Times(d.PerNode, d.Nodes-1))
}

func (d *Demand) addRunner(runner plan.Runner) {
	for _, claim := range runner.Claims {
		d.addClaim(&claim.Spec)
	}
	if runner.Replicas == 0 {
		return
	}
	d.addPod(&runner.Template.Spec, nil)
	one := d.Pods[len(d.Pods)-1]
	if d.Replicas = amounts.Sum(d.Replicas, amounts.Times(one, int64(runner.Replicas-1)+runner.Surge)); runner.PerNode {
		d.PerNode = amounts.Sum(d.PerNode, one)
	}
}

// addPod counts a Pod that has passed amounts.Check, with what Seedbed adds to it.
func (d *Demand) addPod(pod *corev1.PodSpec, added seedbed.Amounts) {
	d.Pods = append(d.Pods, amounts.Sum(amounts.OfTemplate(pod), added))
	if name := ptr.Deref(pod.RuntimeClassName, ""); name != "" {
		d.RuntimeClasses = append(d.RuntimeClasses, name)
	}
	for _, volume := range pod.Volumes {
		d.Volumes = d.Volumes || volume.PersistentVolumeClaim != nil
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			d.addClaim(&volume.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

func (d *Demand) addClaim(claim *corev1.PersistentVolumeClaimSpec) {
	d.Volumes = true
	if class := ptr.Deref(claim.StorageClassName, DefaultStorageClass); class != "" && claim.VolumeName == "" {
		d.StorageClasses = append(d.StorageClasses, class)
	}
}

// Rests reports whether the workload's spec asks for a pause at that time.
func Rests(w Workload, now time.Time) bool {
	pausable, ok := w.(Pausable)
	return ok && pausable.Rests(now)
}
