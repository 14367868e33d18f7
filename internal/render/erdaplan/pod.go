package erdaplan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/validate"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// podSpec returns the part of the Pod's spec that components and jobs have in common, and adds the objects that the Pod needs
// to the plan. If pvcPerPod is true, it returns the PVCs as templates for a StatefulSet instead of adding them.
func (r *renderer) podSpec(u *unit, pvcPerPod bool) (pod corev1.PodSpec, pvcs []corev1.PersistentVolumeClaim) {
	image, path := u.ImageInfo, u.path.Child("imageInfo")
	r.AddErrors(validate.Required(path.Child("image"), strings.TrimSpace(image.Image))...)
	r.AddErrors(validate.OneOf(path.Child("pullPolicy"), image.PullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)...)
	r.AddErrors(resources.CheckResources(&u.Resources, u.path.Child("resources"))...)
	pod = corev1.PodSpec{
		Containers:       []corev1.Container{{Name: u.name, Image: image.Image, ImagePullPolicy: image.PullPolicy, Resources: u.Resources}},
		ImagePullSecrets: r.pullSecrets(u, path), HostAliases: r.hostAliases(u), Affinity: r.nodeAffinity(u),
	}
	pvcs = r.addVolumes(u, &pod, pvcPerPod)
	return pod, pvcs
}

func (r *renderer) pullSecrets(u *unit, path *field.Path) []corev1.LocalObjectReference {
	switch image := u.ImageInfo; {
	case image.PullSecret != "" && image.UserName+image.Password != "":
		r.AddErrors(field.Forbidden(path.Child("pullSecret"), "set either pullSecret, or userName and password, but not both"))
	case image.PullSecret != "":
		r.AddErrors(validate.Name(path.Child("pullSecret"), image.PullSecret, validation.IsDNS1123Subdomain)...)
		return reference.LocalObjectReferences([]string{image.PullSecret})
	case image.UserName != "" && image.Password == "":
		r.AddErrors(field.Required(path.Child("password"), "a registry login needs both userName and password"))
	case image.UserName == "" && image.Password != "":
		r.AddErrors(field.Required(path.Child("userName"), "a registry login needs both userName and password"))
	case image.UserName != "":
		secret := plan.NewPullSecret(r.metadata(u, u.name+"-registry"), image.Image, image.UserName, image.Password)
		r.Add(u.stage, path.Child("userName"), secret)
		return reference.LocalObjectReferences([]string{secret.Name})
	}
	return nil
}

// hostAliases returns one entry for each IP address, because server-side apply uses the address as the key of the list.
func (r *renderer) hostAliases(u *unit) (aliases []corev1.HostAlias) {
	for i, line := range u.Hosts {
		words, path := strings.Fields(line), u.path.Child("hosts").Index(i)
		if len(words) < 2 {
			r.addUnitNote(u, path, "this entry is ignored, because it does not have both an IP address and a host name")
			continue
		}
		r.AddErrors(validation.IsValidIP(path, words[0])...)
		for _, name := range words[1:] {
			r.AddErrors(validate.Name(path, name, validation.IsDNS1123Subdomain)...)
		}
		if at := slices.IndexFunc(aliases, func(alias corev1.HostAlias) bool { return alias.IP == words[0] }); at >= 0 {
			aliases[at].Hostnames = append(aliases[at].Hostnames, words[1:]...)
		} else {
			aliases = append(aliases, corev1.HostAlias{IP: words[0], Hostnames: words[1:]})
		}
	}
	return aliases
}

func (r *renderer) probes(c *component) (liveness, readiness *corev1.Probe) {
	health := c.spec.HealthCheck
	if health == nil {
		return nil, nil
	}
	handler, ok := r.probeHandler(c, c.path.Child("healthCheck"))
	if !ok {
		return nil, nil
	}
	probe := func(delay, period, minFailures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler: handler, InitialDelaySeconds: delay, PeriodSeconds: period, TimeoutSeconds: 10,
			SuccessThreshold: 1, FailureThreshold: max(minFailures, health.Duration/period),
		}
	}
	if handler.TCPSocket != nil {
		return probe(1, 15, 9), probe(1, 15, 9)
	}
	return probe(1, 15, 9), probe(10, 10, 3)
}

func (r *renderer) probeHandler(c *component, path *field.Path) (handler corev1.ProbeHandler, ok bool) {
	exec, get, port := ptr.Deref(c.spec.HealthCheck.ExecCheck, erda.ExecCheck{}), c.spec.HealthCheck.HTTPCheck, c.firstTCPPort()
	switch {
	case len(exec.Command) > 0:
		if get != nil {
			r.addUnitNote(&c.unit, path.Child("httpCheck"), "execCheck takes precedence")
		}
		handler.Exec = &corev1.ExecAction{Command: containerCommand(exec.Command)}
	case get != nil:
		port = cmp.Or(get.Port, port)
		r.AddErrors(validate.Port(path.Child("httpCheck", "port"), port)...)
		handler.HTTPGet = &corev1.HTTPGetAction{Path: get.Path, Port: intstr.FromInt32(port)}
	case port != 0:
		handler.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}
	default:
		r.addUnitNote(&c.unit, path, "neither execCheck nor httpCheck is set, and the component has no TCP port to probe")
		return handler, false
	}
	return handler, true
}
