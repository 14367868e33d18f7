// Package reference finds the ConfigMaps, Secrets, ServiceAccounts and PVCs that Pods refer to. It does no I/O. hub/refsync sends
// the referenced objects to spokes.
package reference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// The kinds of reference that the hub sends to a workload's spoke.
const (
	ConfigMap      = "ConfigMap"
	Secret         = "Secret"
	ServiceAccount = "ServiceAccount"
)

// PVC is the kind of a reference to a PVC. The hub never sends a PVC, so a workload can only refer to one that the spoke's admin
// has labelled as adopted.
const PVC = "PersistentVolumeClaim"

// DefaultAccount is the ServiceAccount that each cluster creates in every namespace.
const DefaultAccount = "default"

// MaxPerWorkload is the largest number of references that one workload may have.
const MaxPerWorkload = 100

// rootCA is the public ConfigMap that each cluster creates in every namespace. It does not count as a reference.
var rootCA = seedbed.Reference{Kind: ConfigMap, Name: "kube-root-ca.crt"}

// NeverSent reports whether a reference always means the spoke's own object, so that the hub never sends the object.
func NeverSent(ref seedbed.Reference) bool {
	return ref.Kind == PVC || (ref.Kind == ServiceAccount && ref.Name == DefaultAccount)
}

// String returns the kind and the name of a reference.
func String(ref seedbed.Reference) string { return ref.Kind + " " + ref.Name }

func compare(a, b seedbed.Reference) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// Contains reports whether refs names the same object as ref.
func Contains(refs []seedbed.Reference, ref seedbed.Reference) bool {
	return slices.ContainsFunc(refs, func(b seedbed.Reference) bool { return compare(ref, b) == 0 })
}

// Add inserts ref into a sorted list. An object that is listed already stays optional only if ref is optional too.
func Add(refs []seedbed.Reference, ref seedbed.Reference) []seedbed.Reference {
	i, found := slices.BinarySearchFunc(refs, ref, compare)
	if !found {
		return slices.Insert(refs, i, ref)
	}
	refs[i].Optional = refs[i].Optional && ref.Optional
	return refs
}

// Without returns the references in refs that are not in others, sorted.
func Without(refs, others []seedbed.Reference) (rest []seedbed.Reference) {
	for _, ref := range refs {
		if !Contains(others, ref) {
			rest = Add(rest, ref)
		}
	}
	return rest
}

// InPods returns the references of the Pods, sorted. The error names each reference that has an invalid name.
func InPods(pods ...corev1.PodSpec) ([]seedbed.Reference, error) {
	found := &finder{}
	for i := range pods {
		found.addPod(&pods[i])
	}
	return Without(found.refs, []seedbed.Reference{rootCA}), errors.Join(found.errs...)
}

// ReadAtStart returns the ConfigMaps and Secrets whose later changes never reach a running Pod, sorted. These are the ones that a
// container's environment uses, that are mounted with a subPath, or that an init container mounts.
func ReadAtStart(pod *corev1.PodSpec) []seedbed.Reference {
	found, readOnce := &finder{}, map[string]bool{}
	for i, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		found.addContainer(&container)
		runsOnce := i < len(pod.InitContainers) && container.RestartPolicy == nil
		for _, mount := range container.VolumeMounts {
			readOnce[mount.Name] = readOnce[mount.Name] || runsOnce || mount.SubPath != "" || mount.SubPathExpr != ""
		}
	}
	for _, volume := range pod.Volumes {
		if readOnce[volume.Name] {
			found.addVolume(volume.Name, &corev1.VolumeSource{ConfigMap: volume.ConfigMap, Secret: volume.Secret, Projected: volume.Projected})
		}
	}
	return Without(found.refs, []seedbed.Reference{rootCA})
}

// CheckCount returns an error if there are more than MaxPerWorkload references.
func CheckCount(refs []seedbed.Reference) error {
	if len(refs) > MaxPerWorkload {
		return fmt.Errorf("the workload refers to %d ConfigMaps, Secrets and ServiceAccounts, and the limit is %d", len(refs), MaxPerWorkload)
	}
	return nil
}

// LocalObjectReferences converts names to the type of a Pod's imagePullSecrets.
func LocalObjectReferences(names []string) (refs []corev1.LocalObjectReference) {
	for _, name := range names {
		refs = append(refs, corev1.LocalObjectReference{Name: name})
	}
	return refs
}

// PullAccount returns the ServiceAccount whose image pull Secrets Kubernetes would give the Pod. It returns "" if the Pod names
// its own image pull Secrets.
func PullAccount(pod *corev1.PodSpec) string {
	if len(pod.ImagePullSecrets) > 0 {
		return ""
	}
	return accountOf(pod)
}

func accountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, DefaultAccount)
}

// asksForToken reports whether the Pod explicitly asks for its ServiceAccount's credentials. A CSI volume counts, because its
// driver may be given a token.
func asksForToken(pod *corev1.PodSpec) bool {
	return ptr.Deref(pod.AutomountServiceAccountToken, false) || slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool {
		return volume.CSI != nil || slices.ContainsFunc(orZero(volume.Projected).Sources, func(source corev1.VolumeProjection) bool {
			return source.ServiceAccountToken != nil || source.PodCertificate != nil
		})
	})
}

// finder collects references, and the errors for those with invalid names.
type finder struct {
	refs []seedbed.Reference
	errs []error
}

func (f *finder) add(where, kind, name string, optional *bool) {
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		f.errs = append(f.errs, fmt.Errorf("%s: %q is not a valid name for a %s: %s", where, name, kind, strings.Join(problems, "; ")))
		return
	}
	f.refs = Add(f.refs, seedbed.Reference{Kind: kind, Name: name, Optional: ptr.Deref(optional, false)})
}

func (f *finder) addPod(pod *corev1.PodSpec) {
	if accountOf(pod) != DefaultAccount || asksForToken(pod) {
		f.add("serviceAccountName", ServiceAccount, accountOf(pod), nil)
	}
	for _, secret := range pod.ImagePullSecrets {
		// Charts often leave a name empty, and Kubernetes ignores such an entry.
		if secret.Name != "" {
			f.add("imagePullSecrets", Secret, secret.Name, nil)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		f.addContainer(&container)
	}
	for _, volume := range pod.Volumes {
		f.addVolume("volume "+volume.Name, &volume.VolumeSource)
	}
}

func (f *finder) addContainer(container *corev1.Container) {
	for _, from := range container.EnvFrom {
		where := "envFrom of container " + container.Name
		if ref := from.ConfigMapRef; ref != nil {
			f.add(where, ConfigMap, ref.Name, ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			f.add(where, Secret, ref.Name, ref.Optional)
		}
	}
	for _, env := range container.Env {
		where, from := "env "+env.Name+" of container "+container.Name, ptr.Deref(env.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			f.add(where, ConfigMap, ref.Name, ref.Optional)
		}
		if ref := from.SecretKeyRef; ref != nil {
			f.add(where, Secret, ref.Name, ref.Optional)
		}
	}
}

func (f *finder) addVolume(where string, volume *corev1.VolumeSource) {
	if ref := volume.ConfigMap; ref != nil {
		f.add(where, ConfigMap, ref.Name, ref.Optional)
	}
	if ref := volume.Secret; ref != nil {
		f.add(where, Secret, ref.SecretName, ref.Optional)
	}
	for _, source := range orZero(volume.Projected).Sources {
		if ref := source.ConfigMap; ref != nil {
			f.add(where, ConfigMap, ref.Name, ref.Optional)
		}
		if ref := source.Secret; ref != nil {
			f.add(where, Secret, ref.Name, ref.Optional)
		}
	}
	if ref := volume.PersistentVolumeClaim; ref != nil {
		f.add(where, PVC, ref.ClaimName, nil)
	}
	if volume.AzureFile != nil {
		f.add(where, Secret, volume.AzureFile.SecretName, nil)
	}
	for _, ref := range []*corev1.LocalObjectReference{
		orZero(volume.CSI).NodePublishSecretRef, orZero(volume.CephFS).SecretRef, orZero(volume.Cinder).SecretRef,
		orZero(volume.FlexVolume).SecretRef, orZero(volume.ISCSI).SecretRef, orZero(volume.RBD).SecretRef,
		orZero(volume.ScaleIO).SecretRef, orZero(volume.StorageOS).SecretRef,
	} {
		if ref != nil {
			f.add(where, Secret, ref.Name, nil)
		}
	}
}

func orZero[T any](pointer *T) (value T) { return ptr.Deref(pointer, value) }

// Version identifies one state of an object on the hub. It is not a digest of the data, because anyone who can read annotations
// on a spoke could use a digest to test guesses at a password.
func Version(obj client.Object) string {
	return string(obj.GetUID()) + "/" + obj.GetResourceVersion()
}

// IsNewer reports whether the Versions a and b are of the same object, and a is the later one.
func IsNewer(a, b string) bool {
	aUID, aVersion, _ := strings.Cut(a, "/")
	bUID, bVersion, _ := strings.Cut(b, "/")
	order, err := resourceversion.CompareResourceVersion(aVersion, bVersion)
	return aUID == bUID && err == nil && order > 0
}
