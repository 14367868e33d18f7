package wardenpod

import (
	"errors"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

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
func ValidateForFencing(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	const feature = "the failover mode Fenced"
	errs := validatePod(pod, path, feature)
	if pod.DNSPolicy == corev1.DNSDefault || pod.DNSPolicy == corev1.DNSNone {
		errs = append(errs, forbidden(path.Child("dnsPolicy"), feature, "the warden must resolve the name of the seedlet's Service"))
	}
	for _, container := range containers(pod) {
		if security := container.SecurityContext; security != nil && (security.SELinuxOptions != nil || security.AppArmorProfile != nil && security.AppArmorProfile.Type != corev1.AppArmorProfileTypeRuntimeDefault) {
			errs = append(errs, forbidden(path.Child("containers").Key(container.Name).Child("securityContext"), feature,
				"the warden may not be able to signal a process with another SELinux label or AppArmor profile"))
		}
	}
	return errs
}

// AddWithFencing adds a warden and its deputy to a Pod. They let the Pod run only while the binding b has a valid fencing
// lease.
func AddWithFencing(pod *corev1.Pod, options Options, b binding.Binding) error {
	if options.LeaseURL == "" {
		return errors.New("the spoke serves no fencing leases, which the failover mode Fenced needs: its admin must enable the warden")
	}
	if err := Add(pod, options); err != nil {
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
