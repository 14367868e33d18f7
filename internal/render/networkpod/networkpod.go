// Package networkpod adds to a Pod's spec what a network rule needs: a check that the rule is in force, and the egress proxy as a DNS server
// (dns.go). It makes no API calls. internal/netrule describes the whole feature.
package networkpod

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const (
	// Name is the name of the init container that holds a new Pod back, and of its volume. It is also the prefix of the ephemeral
	// containers that check a later rule.
	Name = "seedbed-network"

	checkDir, checkFile = "/network", "check"
	// recheckTimeout ends an ephemeral container whose rule has been replaced meanwhile.
	recheckTimeout = 2 * time.Minute
)

// Options is a spoke's configuration of network rules.
type Options struct {
	// Image has the warden's program. It is empty if the spoke has no egress proxy, and so supports no rules.
	Image       string
	PullSecrets []string
	// Proxy is the address of the egress proxy's Service.
	Proxy netip.Addr
	// ClusterDNS is the zero value if the cluster's DNS settings are not known.
	ClusterDNS ClusterDNS
	// Simulated means that the spoke's nodes are simulated.
	Simulated bool
}

// Add gives a new Pod its rule. The Pod's first init container then exits only once the rule is in force.
func Add(pod *corev1.Pod, rule seedbed.NetworkRule, options Options) {
	applied, spec := netrule.Applied{NetworkRule: rule}, &pod.Spec
	if applied.StoreOn(pod); !applied.Exists() {
		return
	}
	gate := corev1.Container{
		Name: Name, Image: options.Image, Command: Command(options, 0, checkDir+"/"+checkFile),
		VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: checkDir, ReadOnly: true}},
		Resources:    agentpod.HelperResources(spec), SecurityContext: agentpod.HelperSecurityContext(spec), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, gate)
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: Name, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{Path: checkFile, FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + seedbed.NetworkKey + "']"}}},
	}}})
	for _, secret := range reference.LocalObjectReferences(options.PullSecrets) {
		if !slices.Contains(spec.ImagePullSecrets, secret) {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, secret)
		}
	}
}

// Command returns the command line of netcheck.Command.
func Command(options Options, timeout time.Duration, checkOrFile string) []string {
	return []string{wardenapi.Program, netcheck.Command, options.Proxy.String(), timeout.String(), checkOrFile}
}

// Recheck returns the ephemeral container that checks a running Pod's changed rule.
func Recheck(pod *corev1.Pod, options Options) corev1.EphemeralContainer {
	applied := netrule.AppliedTo(pod)
	return corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: recheckName(applied), Image: options.Image, Command: Command(options, recheckTimeout, applied.Label()),
		SecurityContext: agentpod.HelperSecurityContext(&pod.Spec), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}}
}

func recheckName(applied netrule.Applied) string { return fmt.Sprint(Name, "-", applied.Serial) }

// CheckState is how far a container has got with the check of a Pod's present rule.
type CheckState int

// The values of CheckState.
const (
	NotStarted CheckState = iota
	Checking
	Passed
	Failed
)

// StateOf returns the state of the check of a Pod's present rule.
func StateOf(pod *corev1.Pod) CheckState {
	applied := netrule.AppliedTo(pod)
	if applied.Serial == 0 && slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == Name }) {
		if end := podstatus.Container(pod, Name).State.Terminated; pod.Status.Phase == corev1.PodRunning || (end != nil && end.ExitCode == 0) {
			return Passed
		}
		return Checking
	}
	name := recheckName(applied)
	if !slices.ContainsFunc(pod.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == name }) {
		return NotStarted
	}
	for _, status := range pod.Status.EphemeralContainerStatuses {
		if end := status.State.Terminated; status.Name == name && end != nil && end.ExitCode == 0 {
			return Passed
		} else if status.Name == name && end != nil {
			return Failed
		}
	}
	return Checking
}

// HoldsPodBack reports whether the Pod's containers wait for its rule.
func HoldsPodBack(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && podstatus.Container(pod, Name).State.Running != nil
}
