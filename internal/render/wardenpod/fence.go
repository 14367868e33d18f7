package wardenpod

import (
	"errors"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// DeputyName is the name of the deputy's container. The deputy freezes a Fenced Pod whose lease expires while the warden is
// down.
const DeputyName = "seedbed-deputy"

// IsWardenContainer reports whether a container name is that of the warden or the deputy. The answer is meaningful only for a Pod that has a
// warden.
func IsWardenContainer(container string) bool { return container == Name || container == DeputyName }

// ValidateForFencing returns the settings of a Pod that conflict with the failover mode Fenced. They include those that
// ValidateForFreeze returns.
func ValidateForFencing(pod *corev1.Pod) field.ErrorList {
	const feature = "the failover mode Fenced"
	spec, path := &pod.Spec, field.NewPath("spec")
	errs := validatePod(spec, path, feature)
	if spec.DNSPolicy == corev1.DNSDefault || spec.DNSPolicy == corev1.DNSNone {
		errs = append(errs, forbidden(path.Child("dnsPolicy"), feature, "the warden must resolve the name of the seedlet's Service"))
	}
	const cannotSignal = "the warden may not be able to signal a process with another SELinux label or AppArmor profile"
	wardenProfile := profileName(ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{}).AppArmorProfile)
	for _, container := range containers(spec) {
		security, securityPath := ptr.Deref(container.SecurityContext, corev1.SecurityContext{}), path.Child("containers").Key(container.Name).Child("securityContext")
		annotation := corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + container.Name
		switch annotated := pod.Annotations[annotation]; {
		case ptr.Deref(security.Privileged, false):
			errs = append(errs, forbidden(securityPath.Child("privileged"), feature, "a privileged container has no AppArmor profile, and "+cannotSignal))
		case security.SELinuxOptions != nil, security.AppArmorProfile != nil && profileName(security.AppArmorProfile) != wardenProfile:
			errs = append(errs, forbidden(securityPath, feature, cannotSignal))
		case annotated != "" && annotated != wardenProfile:
			errs = append(errs, forbidden(field.NewPath("metadata", "annotations").Key(annotation), feature, cannotSignal))
		}
	}
	return errs
}

// profileName returns an AppArmor profile as the older annotation names it. nil stands for the runtime's default.
func profileName(profile *corev1.AppArmorProfile) string {
	switch {
	case profile == nil || profile.Type == corev1.AppArmorProfileTypeRuntimeDefault:
		return corev1.DeprecatedAppArmorBetaProfileRuntimeDefault
	case profile.Type == corev1.AppArmorProfileTypeUnconfined:
		return corev1.DeprecatedAppArmorBetaProfileNameUnconfined
	}
	return corev1.DeprecatedAppArmorBetaProfileNamePrefix + ptr.Deref(profile.LocalhostProfile, "")
}

// AddWithFencing adds a warden and its deputy to a Pod. They let the Pod run only while the binding b has a valid fencing
// lease.
func AddWithFencing(pod *corev1.Pod, options Options, b binding.Binding) error {
	return resources.AddContainers(&pod.Spec, func() error { return addWithFencing(pod, options, b) })
}

func addWithFencing(pod *corev1.Pod, options Options, b binding.Binding) error {
	if options.LeaseURL == "" {
		return errors.New("the spoke serves no fencing leases, which the failover mode Fenced needs: its admin must enable the warden")
	}
	if err := add(pod, options); err != nil {
		return err
	}
	spec := &pod.Spec
	warden := &spec.InitContainers[0]
	deputy := corev1.Container{
		Name: DeputyName, Image: warden.Image, Command: []string{wardenapi.Program, wardenapi.DeputyCommand}, RestartPolicy: warden.RestartPolicy,
		Env: []corev1.EnvVar{podUIDEnv()}, VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: wardenapi.StateDir}},
		Resources: warden.Resources, SecurityContext: warden.SecurityContext, TerminationMessagePolicy: warden.TerminationMessagePolicy,
	}
	warden.Env = append(warden.Env,
		corev1.EnvVar{Name: wardenapi.LeaseURLEnv, Value: options.LeaseURL + "/" + b.ID}, corev1.EnvVar{Name: wardenapi.LeaseLengthEnv, Value: b.Failover.After.Duration.String()})
	leaseIsValid := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: wardenapi.LeasePath, Port: intstr.FromInt32(int32(options.Port))}}
	// The kubelet starts none of the later containers until this probe succeeds.
	warden.StartupProbe = &corev1.Probe{ProbeHandler: leaseIsValid, PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: math.MaxInt32}
	warden.ReadinessProbe = &corev1.Probe{ProbeHandler: leaseIsValid, PeriodSeconds: 2, TimeoutSeconds: 3, FailureThreshold: 2}
	for _, others := range [][]corev1.Container{spec.InitContainers[1:], spec.Containers} {
		for i := range others {
			// The gate delays a restarted container until the lease is valid. It can wrap only an explicit command, because the
			// image's entry point is not known here.
			if container := &others[i]; len(container.Command) > 0 {
				container.Command = append([]string{wardenapi.Installed, wardenapi.GateCommand}, container.Command...)
				mountProgram(container)
				warden.Lifecycle.PostStart = execHook(wardenapi.InstallCommand)
			}
		}
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, deputy)
	return nil
}

// LeaseOf returns a Pod's fencing lease, or false if the Pod is not Fenced.
func LeaseOf(pod *corev1.Pod) (lease wardenapi.Lease, fenced bool) {
	for _, container := range pod.Spec.InitContainers {
		for _, env := range container.Env {
			switch {
			case container.Name != Name:
			case env.Name == wardenapi.LeaseURLEnv:
				lease.URL = env.Value
			case env.Name == wardenapi.LeaseLengthEnv:
				lease.Length, _ = time.ParseDuration(env.Value) // AddWithFencing wrote a valid duration.
			}
		}
	}
	return lease, lease.URL != ""
}
