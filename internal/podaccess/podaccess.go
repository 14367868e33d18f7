// Package reach decides whether a workload can be entered, and at which Pod and container. It is pure.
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
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// The gateway's rights in each namespace of a spoke that the hub uses.
// +kubebuilder:rbac:groups="",resources=pods/exec;pods/attach;pods/portforward,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list

// Placed returns a workload's binding, or says why the hub cannot ask a spoke about it.
func Placed(w workload.Workload) (binding.Binding, error) {
	b, bound := binding.Of(w.Object())
	switch status := w.Status(); {
	case !bound:
		return b, errors.New(text.Join("is not placed yet", status.Message))
	case b.MadeForAnother(w.Object()):
		return b, errors.New(text.Join("is being restored", status.Message))
	case b.Left:
		return b, fmt.Errorf("is out of the hub's hands, since Seed %s has left the fleet", b.Seed)
	}
	return b, nil
}

// Awake says why nothing can be run in a workload. A process started in a frozen Pod would not be frozen.
func Awake(w workload.Workload, now time.Time) error {
	status := w.Status()
	if w.Finished() {
		return errors.New(text.Join("has finished", status.Phase, status.Message))
	}
	if pausable, ok := w.(workload.Pausable); ok && (pausable.Rests(now) || status.Phase == string(agents.SandboxPaused)) {
		return fmt.Errorf(`is paused: run "seedbed resume %s"`, w.Object().GetName())
	}
	return nil
}

// Podless says why a workload has no Pod.
func Podless(w workload.Workload, now time.Time) error {
	return cmp.Or(Awake(w, now), errors.New(text.Join("has no Pod yet", w.Status().Message)))
}

// Enterable keeps a tenant out of a container that was added to its Pod with more privilege than its namespace allows.
func Enterable(pod *corev1.Pod, container *corev1.Container, level psa.LevelVersion) error {
	if wardenpod.Own(container.Name) && wardenpod.Port(pod) != 0 {
		return fmt.Errorf("keeps the container %s for Seedbed's own use", container.Name)
	}
	alone := &corev1.Pod{Spec: corev1.PodSpec{
		SecurityContext: pod.Spec.SecurityContext, HostUsers: pod.Spec.HostUsers, OS: pod.Spec.OS,
		Containers: []corev1.Container{{Name: container.Name, SecurityContext: container.SecurityContext}},
	}}
	if violation := tenancy.Violation(level, alone); violation != "" {
		return fmt.Errorf("cannot be entered at %s, since %s: %s", container.Name, violation, tenancy.LevelRemedy)
	}
	return nil
}
