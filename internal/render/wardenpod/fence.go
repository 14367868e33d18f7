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

// DeputyName is that of the container that freezes a Fenced Pod while its warden is down.
const DeputyName = "seedbed-deputy"

// Own reports whether a container is one of Seedbed's, in a Pod that has a warden.
func Own(container string) bool { return container == Name || container == DeputyName }

// CheckFence says what would keep a lease from holding a Pod, beyond what Check says.
func CheckFence(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	const cause = "the failover mode Fenced"
	errs := check(pod, path, cause)
	if pod.DNSPolicy == corev1.DNSDefault || pod.DNSPolicy == corev1.DNSNone {
		errs = append(errs, forbidden(path.Child("dnsPolicy"), cause, "the warden finds the seedlet by its Service's name"))
	}
	for _, container := range containers(pod) {
		if own := container.SecurityContext; own != nil && (own.SELinuxOptions != nil || own.AppArmorProfile != nil && own.AppArmorProfile.Type != corev1.AppArmorProfileTypeRuntimeDefault) {
			errs = append(errs, forbidden(path.Child("containers").Key(container.Name).Child("securityContext"), cause,
				"the warden may not be able to signal a process with another SELinux label or AppArmor profile"))
		}
	}
	return errs
}

// Fence adds a warden that lets the Pod run only while that binding has a lease.
func Fence(pod *corev1.Pod, options Options, b binding.Binding) error {
	if options.LeaseURL == "" {
		return errors.New("the spoke serves no leases, which the failover mode Fenced needs: its admin must enable the warden")
	}
	if err := Add(pod, options); err != nil {
		return err
	}
	spec := &pod.Spec
	sidecar := &spec.InitContainers[0]
	deputy := corev1.Container{
		Name: DeputyName, Image: sidecar.Image, Command: []string{wardenapi.Program, wardenapi.DeputyCommand}, RestartPolicy: sidecar.RestartPolicy,
		Env: []corev1.EnvVar{podUID()}, VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: wardenapi.StateDir}},
		Resources: sidecar.Resources, SecurityContext: sidecar.SecurityContext, TerminationMessagePolicy: sidecar.TerminationMessagePolicy,
	}
	sidecar.Env = append(sidecar.Env,
		corev1.EnvVar{Name: wardenapi.LeaseURLEnv, Value: options.LeaseURL + "/" + b.ID}, corev1.EnvVar{Name: wardenapi.LeaseLengthEnv, Value: b.Failover.After.Duration.String()})
	holds := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: wardenapi.LeasePath, Port: intstr.FromInt32(int32(options.Port))}}
	// No later container starts until this passes.
	sidecar.StartupProbe = &corev1.Probe{ProbeHandler: holds, PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: math.MaxInt32}
	sidecar.ReadinessProbe = &corev1.Probe{ProbeHandler: holds, PeriodSeconds: 2, TimeoutSeconds: 3, FailureThreshold: 2}
	for _, others := range [][]corev1.Container{spec.InitContainers[1:], spec.Containers} {
		for i := range others {
			if container := &others[i]; len(container.Command) > 0 { // an image's own entry point is not known here
				container.Command = append([]string{wardenapi.Installed, wardenapi.GateCommand}, container.Command...)
				mountProgram(container)
				sidecar.Lifecycle.PostStart = hook(wardenapi.InstallCommand)
			}
		}
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, deputy)
	return nil
}

// LeaseOf returns a Pod's lease, if it is Fenced.
func LeaseOf(pod *corev1.Pod) (lease wardenapi.Lease, fenced bool) {
	for _, container := range pod.Spec.InitContainers {
		for _, env := range container.Env {
			switch {
			case container.Name != Name:
			case env.Name == wardenapi.LeaseURLEnv:
				lease.URL = env.Value
			case env.Name == wardenapi.LeaseLengthEnv:
				lease.Length, _ = time.ParseDuration(env.Value) // Fence wrote it
			}
		}
	}
	return lease, lease.URL != ""
}
