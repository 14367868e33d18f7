package erdaplan

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

func (r *renderer) probes(c *component) (liveness, readiness *corev1.Probe) {
	health := c.spec.HealthCheck
	if health == nil {
		return nil, nil
	}
	handler, ok := r.handler(c, c.path.Child("healthCheck"))
	if !ok {
		return nil, nil
	}
	probe := func(delay, period, leastFailures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler: handler, InitialDelaySeconds: delay, PeriodSeconds: period, TimeoutSeconds: 10,
			SuccessThreshold: 1, FailureThreshold: max(leastFailures, health.Duration/period),
		}
	}
	if handler.TCPSocket != nil {
		return probe(1, 15, 9), probe(1, 15, 9)
	}
	return probe(1, 15, 9), probe(10, 10, 3)
}

func (r *renderer) handler(c *component, path *field.Path) (handler corev1.ProbeHandler, ok bool) {
	exec, get, port := ptr.Deref(c.spec.HealthCheck.ExecCheck, erda.ExecCheck{}), c.spec.HealthCheck.HTTPCheck, c.firstTCPPort()
	switch {
	case len(exec.Command) > 0:
		if get != nil {
			r.skip(&c.unit, path.Child("httpCheck"), "execCheck wins")
		}
		handler.Exec = &corev1.ExecAction{Command: throughShell(exec.Command)}
	case get != nil:
		port = cmp.Or(get.Port, port)
		r.Refuse(validate.Port(path.Child("httpCheck", "port"), port)...)
		handler.HTTPGet = &corev1.HTTPGetAction{Path: get.Path, Port: intstr.FromInt32(port)}
	case port != 0:
		handler.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}
	default:
		r.skip(&c.unit, path, "it has no check, and there is no TCP port")
		return handler, false
	}
	return handler, true
}
