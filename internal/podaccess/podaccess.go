// Package podaccess decides whether a user can connect to a workload, and to which Pod and container. It makes no API calls.
// The gateway and the commands share it. Its errors lack a subject, because callers put the workload's name before them.
package podaccess

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// The gateway has these permissions in each spoke namespace that the hub uses.
// +kubebuilder:rbac:groups="",resources=pods/exec;pods/attach;pods/portforward,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list

// PlacedBinding returns a workload's binding, or an error that says why the hub cannot ask a spoke about the workload.
func PlacedBinding(w workload.Workload) (binding.Binding, error) {
	b, bound := binding.Of(w.Object())
	switch status := w.Status(); {
	case !bound:
		return b, errors.New(text.Join("is not placed yet", status.Message))
	case b.BelongsToOtherUID(w.Object()):
		return b, errors.New(text.Join("is being restored", status.Message))
	case b.Left:
		return b, fmt.Errorf("is no longer managed by the hub, because Seed %s has left the fleet: an admin can join that spoke again", b.Seed)
	}
	return b, nil
}

// CheckActive returns an error if the workload has finished, or is paused in a way that a call does not end. A process that exec
// started in a frozen Pod would not be frozen.
func CheckActive(w workload.Workload, now time.Time) error {
	status := w.Status()
	if w.Finished() {
		return errors.New(text.Join("has finished", status.Phase, status.Message))
	}
	if sandbox := workload.AsSandbox(w); sandbox != nil && sleep.RefusesRequests(sandbox, now) {
		return fmt.Errorf(`is paused: run "seedbed resume %s"`, w.Object().GetName())
	}
	return nil
}

// NoPodError returns an error that says why a workload has no Pod.
func NoPodError(w workload.Workload, now time.Time) error {
	if sandbox := workload.AsSandbox(w); sandbox != nil && sandbox.Status.Phase == agents.SandboxPaused {
		return cmp.Or(CheckActive(w, now), fmt.Errorf(`is asleep, and has no Pod: run "seedbed resume %s"`, sandbox.Name))
	}
	return cmp.Or(CheckActive(w, now), errors.New(text.Join("has no Pod yet", w.Status().Message)))
}

// CheckContainer returns an error for a container that the tenant may not exec into: the warden, or a sidecar that has more
// privileges than the namespace allows.
func CheckContainer(pod *corev1.Pod, container *corev1.Container, level psa.LevelVersion) error {
	if wardenpod.IsWardenContainer(container.Name) && wardenpod.Port(pod) != 0 {
		return fmt.Errorf("does not allow access to container %s, which is for Seedbed's own use", container.Name)
	}
	alone := &corev1.Pod{Spec: corev1.PodSpec{
		SecurityContext: pod.Spec.SecurityContext, HostUsers: pod.Spec.HostUsers, OS: pod.Spec.OS,
		Containers: []corev1.Container{{Name: container.Name, SecurityContext: container.SecurityContext}},
	}}
	if violation := tenancy.PodSecurityViolation(level, alone); violation != "" {
		return fmt.Errorf("does not allow access to container %s, because %s: %s", container.Name, violation, tenancy.LevelHint)
	}
	return nil
}
