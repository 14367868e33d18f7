package podspecplan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/apiupgrade"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

func (r *renderer) extraServices() {
	for i, given := range r.doc.KubernetesResources.Services {
		path := r.doc.Paths.Resource("services").Index(i)
		if r.nameIsFree(given.Name, path) {
			r.add(path, &corev1.Service{ObjectMeta: r.inNamespace(given.Metadata), Spec: given.Spec})
		}
	}
}

func (r *renderer) ingresses() {
	for i, given := range r.doc.KubernetesResources.IngressResources {
		path, spec := r.doc.Paths.Resource("ingressResources").Index(i), given.Spec.V1
		if given.Spec.V1beta1 != nil {
			spec = apiupgrade.IngressSpec(given.Spec.V1beta1)
		}
		if r.nameIsFree(given.Name, path) && spec != nil {
			apiupgrade.RepairIngress(spec)
			r.add(path, &networkingv1.Ingress{ObjectMeta: r.inNamespace(given.Metadata), Spec: *spec})
		}
	}
}

func (r *renderer) nameIsFree(name string, path *field.Path) bool {
	if name == r.name {
		r.refuse(field.Invalid(path.Child("name"), name, "this name is kept for the application's own"))
	}
	return name != r.name
}

func (r *renderer) service() {
	path, spec := specPath.Child("serviceType"), corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: r.selector()}
	if r.app.ServiceType != seedbed.ServiceOmit {
		spec.Ports = r.servicePorts()
	}
	if r.app.ExternalName != "" && r.app.ServiceType != seedbed.ServiceExternal {
		r.Refuse(field.Forbidden(specPath.Child("externalName"), "it is for the Service type external"))
	}
	switch {
	case r.app.ServiceType == seedbed.ServiceExternal:
		r.Refuse(validate.Name(specPath.Child("externalName"), r.app.ExternalName, validation.IsDNS1123Subdomain)...)
		spec.Type, spec.ExternalName, spec.Selector = corev1.ServiceTypeExternalName, r.app.ExternalName, nil
	case len(spec.Ports) == 0 && r.app.ServiceType != "" && r.app.ServiceType != seedbed.ServiceOmit:
		r.Refuse(field.Invalid(path, r.app.ServiceType, "no container has a port"))
	case len(spec.Ports) == 0:
		if len(r.doc.Service.Annotations) > 0 {
			r.Note("service.annotations", "there is no Service")
		}
		return
	case r.app.ServiceType == seedbed.ServiceLoadBalancer:
		spec.Type = corev1.ServiceTypeLoadBalancer
	}
	r.add(namePath, &corev1.Service{ObjectMeta: r.inNamespace(podspec.Metadata{Name: r.name, Annotations: r.doc.Service.Annotations}), Spec: spec})
}

func (r *renderer) servicePorts() (ports []corev1.ServicePort) {
	var names, numbers validate.Unique
	var unnamed field.ErrorList
	for i, container := range r.doc.Containers {
		for j, port := range container.Ports {
			if container.Init || port.ContainerPort == 0 {
				continue
			}
			path, protocol := r.doc.Paths.Container(i).Child("ports").Index(j), cmp.Or(port.Protocol, corev1.ProtocolTCP)
			r.refuse(slices.Concat(names.Add(path.Child("name"), port.Name), numbers.Add(path, fmt.Sprintf("%d/%s", port.ContainerPort, protocol)))...)
			if port.Name == "" {
				unnamed = append(unnamed, field.Required(path.Child("name"), "a Service with several ports needs a name for each"))
			}
			ports = append(ports, corev1.ServicePort{Name: port.Name, Protocol: protocol, Port: port.ContainerPort, TargetPort: intstr.FromInt32(port.ContainerPort)})
		}
	}
	if len(ports) > 1 {
		r.refuse(unnamed...)
	}
	return ports
}

// headless adds the Service that names a StatefulSet's Pods.
func (r *renderer) headless() (name string) {
	name = r.name + "-endpoints"
	r.add(namePath, &corev1.Service{ObjectMeta: r.named(name), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: r.selector(),
	}})
	return name
}
