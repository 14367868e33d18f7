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

// DefaultStorageClass is used in Demand.StorageClasses for a PVC that names no class, and so gets the spoke's default class.
const DefaultStorageClass = "(default)"

// Demand is the resources and features that a workload's Pods and PVCs need. The scheduler places the workload by it.
type Demand struct {
	Priority int32
	// Pods has the resource requests of one Pod of each Pod template.
	Pods []seedbed.Amounts
	// Constraints has, for each entry of Pods, what the Pod requires of its node. It is nil for a Pod that can run on any node.
	Constraints []*nodematch.Constraint
	// Unrequested lists cpu, memory or both, if at least one Pod has no request for that resource.
	Unrequested []corev1.ResourceName
	// PodFields lists the fields that the Pods use and that some spokes do not support.
	PodFields []string
	// Images is a digest of the Pods' images. Images and PVCSizes are left out of the JSON by which the allocator groups equal
	// requests, because requests that differ only in these fields get the same decision.
	Images string `json:"-"`
	// PVCSizes has the bytes that the PVCs request, by the name of the PVC or of its template.
	PVCSizes map[string]int64 `json:"-"`
	// Replicas is the sum of the requests of all Pods after the first of each template.
	Replicas seedbed.Amounts
	// PerNode is what the Pods that run on every node request for each node after the first.
	PerNode seedbed.Amounts
	// Nodes is the number of nodes in the workload's datacenter. It is zero until the datacenter is known.
	Nodes int64
	// Tolerations lists the Pods' tolerations that the datacenter must have too.
	Tolerations []corev1.Toleration
	// PrivilegedKinds lists the kinds of rendered objects that a spoke creates only in a namespace that it trusts.
	PrivilegedKinds []string
	// RuntimeClasses has the RuntimeClass of each Pod template that names a RuntimeClass.
	RuntimeClasses []string
	StorageClasses []string
	// Runtimes names the runtime sidecars that the Pod needs.
	Runtimes []string
	// Freeze means that a pause must freeze the Pod, to keep its memory.
	Freeze bool
	// Sleep means that the Sandbox has an idle timeout, probes or an autoPausePolicy.
	Sleep bool
	// NetworkRule means that the Sandbox has an egress rule, or is closed to its namespace.
	NetworkRule bool
	// ReplacesPod means that a change of a Sandbox's template replaces its Pod, even if the same change asks for a pause.
	ReplacesPod bool `json:"-"`
	// Fence means that the workload has the failover mode Fenced.
	Fence bool
	// Volumes means that the workload keeps data in PVCs.
	Volumes bool
}

// Total returns the requests of all the Pods.
func (d *Demand) Total() seedbed.Amounts {
	return resources.Sum(resources.Sum(d.Pods...), d.Replicas, resources.Times(d.PerNode, d.Nodes-1))
}

// addRunner adds the Pods and PVCs of one of an application's Deployments, Jobs or similar objects.
func (d *Demand) addRunner(name string, runner plan.Runner) {
	for _, pvc := range runner.PVCTemplates {
		d.addPVCs(pvc.Name+"-"+name+mountPath(&runner.Template.Spec, pvc.Name), &pvc.Spec, int64(runner.Replicas))
	}
	for _, volume := range runner.Template.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil && d.PVCSizes[source.ClaimName] > 0 {
			d.PVCSizes[source.ClaimName+mountPath(&runner.Template.Spec, volume.Name)] = d.PVCSizes[source.ClaimName]
			delete(d.PVCSizes, source.ClaimName)
		}
	}
	if runner.Replicas == 0 {
		return
	}
	d.addTemplate(name, &runner.Template.Spec, nil, int64(runner.Replicas))
	// A request in one container is enough, because a PodSpecApp can set resources only for its first container.
	d.Unrequested = union(d.Unrequested, resources.Unrequested(&runner.Template.Spec, false))
	podRequests := d.Pods[len(d.Pods)-1]
	d.Replicas = resources.Sum(d.Replicas, resources.Times(podRequests, int64(runner.Replicas-1)+runner.Surge))
	if runner.PerNode {
		d.PerNode = resources.Sum(d.PerNode, podRequests)
	}
}

// mountPath returns a colon and the path at which a Pod first mounts a volume. The path is part of the key of an application's
// PVC in Demand.PVCSizes. When the path of an Erda's volume changes, the spoke creates a new PVC, although the PVC's name in the
// hub's plan stays the same.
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

// addPod adds a Sandbox's Pod, which must have passed resources.Check. added is the requests of the containers that Seedbed adds.
func (d *Demand) addPod(pod *corev1.PodSpec, added seedbed.Amounts) {
	d.addTemplate("", pod, added, 1)
	d.Unrequested = resources.Unrequested(pod, true)
}

func (d *Demand) addTemplate(owner string, pod *corev1.PodSpec, added seedbed.Amounts, replicas int64) {
	d.Pods = append(d.Pods, resources.Sum(resources.OfTemplate(pod), added))
	d.Constraints = append(d.Constraints, nodematch.Of(pod))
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
			d.addPVCs(owner+"/"+volume.Name, &volume.Ephemeral.VolumeClaimTemplate.Spec, replicas)
		}
	}
}

func (d *Demand) addPVCs(name string, pvc *corev1.PersistentVolumeClaimSpec, count int64) {
	if d.PVCSizes == nil {
		d.PVCSizes = map[string]int64{}
	}
	d.PVCSizes[name] = resources.OfPVCs(pvc, count)
	d.Volumes = true
	if class := ptr.Deref(pvc.StorageClassName, DefaultStorageClass); class != "" && pvc.VolumeName == "" {
		d.StorageClasses = append(d.StorageClasses, class)
	}
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// FinishedAndStopped reports whether a workload has finished and its Pod has stopped. Only then is its capacity free.
func FinishedAndStopped(w Workload) bool {
	if !w.Finished() {
		return false
	}
	status := w.Status()
	return status.Condition(seedbed.WorkloadPodStopping) == nil
}

// PauseRequested reports whether the workload is Pausable, and its spec asks for it to be paused at the given time.
func PauseRequested(w Workload, now time.Time) bool {
	pausable, ok := w.(Pausable)
	return ok && pausable.PauseRequested(now)
}
