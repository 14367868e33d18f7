package podspecplan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

const rollingUpdate = "RollingUpdate"

func (r *renderer) addRunner() {
	service, metadata, selector := r.doc.Service, r.namedMeta(r.name), &metav1.LabelSelector{MatchLabels: r.selector()}
	if service.ScalePolicy != "" && r.app.Workload != seedbed.WorkloadStateful {
		r.addDocErrors(field.Forbidden(field.NewPath("service", "scalePolicy"), "this field requires spec.workload: stateful"))
	}
	serviceName := ""
	if r.app.Workload == seedbed.WorkloadStateful {
		serviceName = r.addHeadlessService()
	}
	template := r.podTemplate()
	pvcTemplates := r.addResourcesAndStorage(&template.Spec)
	replicas, history := new(ptr.Deref(r.app.Replicas, 1)), new(int32(0))

	switch r.app.Workload {
	case seedbed.WorkloadStateful:
		policy := appsv1.ParallelPodManagement
		if service.ScalePolicy == podspec.ScaleSerial {
			policy = appsv1.OrderedReadyPodManagement
		}
		r.add(namePath, &appsv1.StatefulSet{ObjectMeta: metadata, Spec: appsv1.StatefulSetSpec{
			Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, UpdateStrategy: r.statefulStrategy(),
			ServiceName: serviceName, PodManagementPolicy: policy, VolumeClaimTemplates: pvcTemplates,
		}})
	case seedbed.WorkloadDaemon:
		r.add(namePath, &appsv1.DaemonSet{ObjectMeta: metadata, Spec: appsv1.DaemonSetSpec{
			Selector: selector, Template: template, RevisionHistoryLimit: history, UpdateStrategy: r.daemonStrategy(),
		}})
	default:
		r.add(namePath, &appsv1.Deployment{ObjectMeta: metadata, Spec: appsv1.DeploymentSpec{
			Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, Strategy: r.statelessStrategy(&template.Spec),
		}})
	}
}

func (r *renderer) statelessStrategy(pod *corev1.PodSpec) appsv1.DeploymentStrategy {
	given, strategy := r.validatedStrategy("Recreate", "maxSurge", "maxUnavailable"), plan.DefaultDeploymentStrategy(pod)
	if given.Type == "Recreate" {
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	if settings := given.RollingUpdate; settings != nil {
		defaultLimit := new(intstr.FromString("25%"))
		strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: cmp.Or(settings.MaxSurge, defaultLimit), MaxUnavailable: cmp.Or(settings.MaxUnavailable, defaultLimit)}
	}
	return strategy
}

func (r *renderer) statefulStrategy() appsv1.StatefulSetUpdateStrategy {
	given := r.validatedStrategy("OnDelete", "partition")
	strategy := appsv1.StatefulSetUpdateStrategy{Type: appsv1.StatefulSetUpdateStrategyType(given.Type)}
	if settings := given.RollingUpdate; settings != nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: settings.Partition}
	}
	return strategy
}

func (r *renderer) daemonStrategy() appsv1.DaemonSetUpdateStrategy {
	given := r.validatedStrategy("OnDelete", "maxUnavailable")
	strategy := appsv1.DaemonSetUpdateStrategy{Type: appsv1.DaemonSetUpdateStrategyType(given.Type)}
	if settings := given.RollingUpdate; settings != nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: settings.MaxUnavailable}
	}
	return strategy
}

// validatedStrategy validates and returns the pod spec's update strategy. The type must be RollingUpdate or otherType, and
// rollingUpdate may set only the given keys.
func (r *renderer) validatedStrategy(otherType string, keys ...string) podspec.UpdateStrategy {
	given, path := ptr.Deref(r.doc.Service.UpdateStrategy, podspec.UpdateStrategy{}), field.NewPath("service", "updateStrategy")
	r.addDocErrors(validate.OneOf(path.Child("type"), given.Type, rollingUpdate, otherType)...)
	switch settings, path := given.RollingUpdate, path.Child("rollingUpdate"); {
	case settings == nil:
	case given.Type != rollingUpdate && given.Type != "":
		r.addDocErrors(field.Forbidden(path, "this field requires the type "+rollingUpdate))
	case *settings == podspec.RollingUpdate{}:
		r.addDocErrors(field.Required(path, "set "+strings.Join(keys, " or ")+", or remove rollingUpdate"))
	default:
		set := map[string]bool{"maxSurge": settings.MaxSurge != nil, "maxUnavailable": settings.MaxUnavailable != nil, "partition": settings.Partition != nil}
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if set[key] && !slices.Contains(keys, key) {
				r.addDocErrors(field.Forbidden(path.Child(key), "a "+r.app.Workload+" workload supports only "+strings.Join(keys, " and ")))
			}
		}
	}
	return given
}

// addResourcesAndStorage sets the resources of the first container, and mounts the application's storage in it. For a
// StatefulSet, it returns the PVCs as templates. Otherwise it adds them to the plan.
func (r *renderer) addResourcesAndStorage(pod *corev1.PodSpec) (templates []corev1.PersistentVolumeClaim) {
	if len(pod.Containers) == 0 {
		return nil // The parser has already reported this error.
	}
	first := &pod.Containers[0]
	first.Resources = r.app.Resources
	for i, storage := range r.app.Storage {
		path := specPath.Child("storage").Index(i)
		r.checkStorage(storage, pod, path)
		first.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: storage.Name, MountPath: storage.MountPath})
		if r.app.Workload == seedbed.WorkloadStateful {
			templates = append(templates, *plan.NewPVC(metav1.ObjectMeta{Name: storage.Name}, storage.Size, storage.StorageClass))
			continue
		}
		pvc := plan.NewPVC(r.namedMeta(r.name+"-"+storage.Name), storage.Size, storage.StorageClass)
		r.add(path, pvc)
		if ptr.Deref(r.app.Replicas, 1) > 1 {
			r.noteAt(path, "the application's Pods share one ReadWriteOnce PVC, which only one node can mount: set spec.workload to stateful")
		}
		pod.Volumes = append(pod.Volumes, plan.PVCVolume(storage.Name, pvc.Name))
	}
	return templates
}

func (r *renderer) checkStorage(storage seedbed.Storage, pod *corev1.PodSpec, path *field.Path) {
	r.AddErrors(validate.Name(path.Child("name"), storage.Name, validation.IsDNS1123Label)...)
	mounts := pod.Containers[0].VolumeMounts
	switch {
	case r.app.Workload == seedbed.WorkloadDaemon:
		r.AddErrors(field.Forbidden(path, "a daemon's Pods cannot share a PVC: use a hostPath"))
	case storage.MountPath == "":
		r.AddErrors(field.Required(path.Child("mountPath"), ""))
	case storage.Size.Sign() <= 0:
		r.AddErrors(field.Invalid(path.Child("size"), storage.Size.String(), "must be more than zero"))
	case slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.MountPath == storage.MountPath }):
		r.AddErrors(field.Duplicate(path.Child("mountPath"), storage.MountPath))
	case hasVolume(pod, storage.Name), slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == storage.Name }):
		r.AddErrors(field.Duplicate(path.Child("name"), storage.Name))
	}
}
