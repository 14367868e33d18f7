package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
)

// DefaultStorageClass stands for whichever class a spoke has as its default.
const DefaultStorageClass = "(default)"

// Demand is what placement goes by.
type Demand struct {
	Priority int32
	// Pods holds the requests of one Pod of each template.
	Pods []seedbed.Amounts
	// Constraints holds what each of those Pods requires of its node, or nil for one that takes any.
	Constraints []*nodematch.Constraint
	// Unrequested names those of cpu and memory that one of the Pods does not request.
	Unrequested []corev1.ResourceName
	// PodFields names the fields of those Pods that a spoke may lack.
	PodFields []string
	// Images identifies the Pods' images. It and Claims are left out of the JSON by which the
	// ledger tells requests apart, since they differ among requests that get the same answer.
	Images string `json:"-"`
	// Claims holds the bytes that the volume claims request, by the name of the claim or of its template.
	Claims map[string]int64 `json:"-"`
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
	return resources.Sum(resources.Sum(d.Pods...), d.Replicas, resources.Times(d.PerNode, d.Nodes-1))
}

func (d *Demand) addRunner(name string, runner plan.Runner) {
	for _, claim := range runner.Claims {
		d.addClaims(claim.Name+"-"+name+mountPath(&runner.Template.Spec, claim.Name), &claim.Spec, int64(runner.Replicas))
	}
	for _, volume := range runner.Template.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil && d.Claims[source.ClaimName] > 0 {
			d.Claims[source.ClaimName+mountPath(&runner.Template.Spec, volume.Name)] = d.Claims[source.ClaimName]
			delete(d.Claims, source.ClaimName)
		}
	}
	if runner.Replicas == 0 {
		return
	}
	d.addTemplate(name, &runner.Template.Spec, nil, int64(runner.Replicas))
	// One container's request is enough, since a pod spec can give resources to its first container only.
	d.Unrequested = union(d.Unrequested, resources.Unrequested(&runner.Template.Spec, false))
	one := d.Pods[len(d.Pods)-1]
	if d.Replicas = resources.Sum(d.Replicas, resources.Times(one, int64(runner.Replicas-1)+runner.Surge)); runner.PerNode {
		d.PerNode = resources.Sum(d.PerNode, one)
	}
}

// mountPath returns where a Pod first mounts a volume, after a colon. It is part of what identifies an application's
// claim, since an Erda's volume gets a new claim on its spoke when its path changes, though its name in the hub's plan stays.
func mountPath(pod *corev1.PodSpec, volume string) string {
	for _, container := range pod.Containers {
		for _, mount := range container.VolumeMounts {
			if mount.Name == volume {
				return ":" + mount.MountPath
			}
		}
	}
	return ""
}

// addPod counts a Sandbox's Pod that has passed amounts.Check, with what Seedbed adds to it.
func (d *Demand) addPod(pod *corev1.PodSpec, added seedbed.Amounts) {
	d.addTemplate("", pod, added, 1)
	d.Unrequested = resources.Unrequested(pod, true)
}

func (d *Demand) addTemplate(owner string, pod *corev1.PodSpec, added seedbed.Amounts, replicas int64) {
	d.Pods, d.Constraints = append(d.Pods, resources.Sum(resources.OfTemplate(pod), added)), append(d.Constraints, nodematch.Of(pod))
	d.PodFields = union(d.PodFields, podfields.Used(pod))
	images := []string{d.Images}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		images = append(images, container.Image)
	}
	d.Images = digest.Of(images)
	if name := ptr.Deref(pod.RuntimeClassName, ""); name != "" {
		d.RuntimeClasses = append(d.RuntimeClasses, name)
	}
	for _, volume := range pod.Volumes {
		d.Volumes = d.Volumes || volume.PersistentVolumeClaim != nil
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			d.addClaims(owner+"/"+volume.Name, &volume.Ephemeral.VolumeClaimTemplate.Spec, replicas)
		}
	}
}

func (d *Demand) addClaim(claim *corev1.PersistentVolumeClaim) {
	d.addClaims(claim.Name, &claim.Spec, 1)
}

func (d *Demand) addClaims(name string, claim *corev1.PersistentVolumeClaimSpec, count int64) {
	if d.Claims == nil {
		d.Claims = map[string]int64{}
	}
	d.Claims[name] = resources.OfClaims(claim, count)
	d.Volumes = true
	if class := ptr.Deref(claim.StorageClassName, DefaultStorageClass); class != "" && claim.VolumeName == "" {
		d.StorageClasses = append(d.StorageClasses, class)
	}
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// Vacated reports whether a workload has ended, and its Pod has stopped. Only then is its room free.
func Vacated(w Workload) bool {
	if !w.Finished() {
		return false
	}
	status := w.Status()
	return status.Condition(seedbed.WorkloadPodStopping) == nil
}

// Rests reports whether the workload's spec asks for a pause at that time.
func Rests(w Workload, now time.Time) bool {
	pausable, ok := w.(Pausable)
	return ok && pausable.Rests(now)
}
