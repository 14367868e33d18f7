// Package reference finds the ConfigMaps, Secrets and ServiceAccounts that Pods refer to. It is pure.
package reference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// The kinds that follow a workload.
const (
	ConfigMap      = "ConfigMap"
	Secret         = "Secret"
	ServiceAccount = "ServiceAccount"
)

// Claim is the kind of a volume claim, which does not follow: a spoke can only lend one.
const Claim = "PersistentVolumeClaim"

// DefaultAccount is the ServiceAccount that each cluster makes in every namespace.
const DefaultAccount = "default"

// Max is the most references that one workload may have.
const Max = 100

// rootCA is what each cluster puts in every namespace for all to read.
var rootCA = seedbed.Reference{Kind: ConfigMap, Name: "kube-root-ca.crt"}

// OnlyLent reports whether an object is always the spoke's own, and never sent.
func OnlyLent(ref seedbed.Reference) bool {
	return ref.Kind == Claim || (ref.Kind == ServiceAccount && ref.Name == DefaultAccount)
}

// String returns the kind and the name.
func String(ref seedbed.Reference) string { return ref.Kind + " " + ref.Name }

func compare(a, b seedbed.Reference) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// Contains reports whether refs names the same object as ref.
func Contains(refs []seedbed.Reference, ref seedbed.Reference) bool {
	return slices.ContainsFunc(refs, func(other seedbed.Reference) bool { return compare(ref, other) == 0 })
}

// Add puts ref into a sorted list. An object is optional only if each use of it is.
func Add(refs []seedbed.Reference, ref seedbed.Reference) []seedbed.Reference {
	i, found := slices.BinarySearchFunc(refs, ref, compare)
	if !found {
		return slices.Insert(refs, i, ref)
	}
	refs[i].Optional = refs[i].Optional && ref.Optional
	return refs
}

// Without returns, sorted, what refs names and others does not.
func Without(refs, others []seedbed.Reference) (rest []seedbed.Reference) {
	for _, ref := range refs {
		if !Contains(others, ref) {
			rest = Add(rest, ref)
		}
	}
	return rest
}

// In returns, sorted, what the Pods refer to.
func In(pods ...corev1.PodSpec) ([]seedbed.Reference, error) {
	found := &finder{}
	for i := range pods {
		found.pod(&pods[i])
	}
	return Without(found.refs, []seedbed.Reference{rootCA}), errors.Join(found.errs...)
}

// ReadAtStart returns, sorted, the ConfigMaps and Secrets whose later changes never reach a running Pod: those
// of its containers' environment, those that are mounted by a subPath, and those that an init container mounts.
func ReadAtStart(pod *corev1.PodSpec) []seedbed.Reference {
	found, readOnce := &finder{}, map[string]bool{}
	for i, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		found.container(&container)
		ends := i < len(pod.InitContainers) && container.RestartPolicy == nil
		for _, mount := range container.VolumeMounts {
			readOnce[mount.Name] = readOnce[mount.Name] || ends || mount.SubPath != "" || mount.SubPathExpr != ""
		}
	}
	for _, volume := range pod.Volumes {
		if readOnce[volume.Name] {
			found.volume(volume.Name, &corev1.VolumeSource{ConfigMap: volume.ConfigMap, Secret: volume.Secret, Projected: volume.Projected})
		}
	}
	return Without(found.refs, []seedbed.Reference{rootCA})
}

// CheckCount refuses more than Max.
func CheckCount(refs []seedbed.Reference) error {
	if len(refs) > Max {
		return fmt.Errorf("it refers to %d ConfigMaps, Secrets and ServiceAccounts, and the limit is %d", len(refs), Max)
	}
	return nil
}

// Local returns names in the form that a Pod holds pull Secrets in.
func Local(names []string) (refs []corev1.LocalObjectReference) {
	for _, name := range names {
		refs = append(refs, corev1.LocalObjectReference{Name: name})
	}
	return refs
}

// PullAccount names the ServiceAccount whose pull Secrets Kubernetes would give the Pod, if any.
func PullAccount(pod *corev1.PodSpec) string {
	if len(pod.ImagePullSecrets) > 0 {
		return ""
	}
	return account(pod)
}

func account(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, DefaultAccount)
}

// asksForToken counts a CSI volume too, since its driver may be handed one.
func asksForToken(pod *corev1.PodSpec) bool {
	return ptr.Deref(pod.AutomountServiceAccountToken, false) || slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool {
		return volume.CSI != nil || slices.ContainsFunc(orZero(volume.Projected).Sources, func(source corev1.VolumeProjection) bool {
			return source.ServiceAccountToken != nil || source.PodCertificate != nil
		})
	})
}

type finder struct {
	refs []seedbed.Reference
	errs []error
}

func (f *finder) add(where, kind, name string, optional *bool) {
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		f.errs = append(f.errs, fmt.Errorf("%s: %q is no name for a %s: %s", where, name, kind, strings.Join(problems, "; ")))
		return
	}
	f.refs = Add(f.refs, seedbed.Reference{Kind: kind, Name: name, Optional: ptr.Deref(optional, false)})
}

func (f *finder) pod(pod *corev1.PodSpec) {
	if account(pod) != DefaultAccount || asksForToken(pod) {
		f.add("serviceAccountName", ServiceAccount, account(pod), nil)
	}
	for _, secret := range pod.ImagePullSecrets {
		if secret.Name != "" { // charts often leave one empty, and Kubernetes ignores it
			f.add("imagePullSecrets", Secret, secret.Name, nil)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		f.container(&container)
	}
	for _, volume := range pod.Volumes {
		f.volume("volume "+volume.Name, &volume.VolumeSource)
	}
}

func (f *finder) container(container *corev1.Container) {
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

func (f *finder) volume(where string, volume *corev1.VolumeSource) {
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
		f.add(where, Claim, ref.ClaimName, nil)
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
