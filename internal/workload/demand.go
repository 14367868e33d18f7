package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/amounts"
)

// DefaultStorageClass stands for whichever class a spoke has as its default.
const DefaultStorageClass = "(default)"

// Demand is what placement goes by.
type Demand struct {
	Priority int32
	// Pods holds the requests of each Pod.
	Pods []seedbed.Amounts
	// RuntimeClasses has an entry for each Pod that names one.
	RuntimeClasses []string
	StorageClasses []string
	// Runtimes names the sidecars.
	Runtimes []string
	// Freeze means a pause that keeps memory.
	Freeze bool
	// Volumes means that it keeps data in volume claims.
	Volumes bool
}

// Total returns the requests of all the Pods.
func (d *Demand) Total() seedbed.Amounts { return amounts.Sum(d.Pods...) }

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

// Frozen reports whether the workload has state that only its paused Pod holds.
func Frozen(w Workload) bool {
	pausable, ok := w.(Pausable)
	return ok && pausable.Frozen()
}
