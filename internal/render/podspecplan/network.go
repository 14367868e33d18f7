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

func (r *renderer) addExtraServices() {
	for i, given := range r.doc.KubernetesResources.Services {
		path := r.doc.Paths.Resource("services").Index(i)
		if r.checkNameIsFree(given.Name, path) {
			r.add(path, &corev1.Service{ObjectMeta: r.namespacedMeta(given.Metadata), Spec: given.Spec})
		}
	}
}

func (r *renderer) addIngresses() {
	for i, given := range r.doc.KubernetesResources.IngressResources {
		path, spec := r.doc.Paths.Resource("ingressResources").Index(i), given.Spec.V1
		if given.Spec.V1beta1 != nil {
			spec = apiupgrade.IngressSpec(given.Spec.V1beta1)
		}
		if r.checkNameIsFree(given.Name, path) && spec != nil {
			apiupgrade.RepairIngress(spec)
			r.add(path, &networkingv1.Ingress{ObjectMeta: r.namespacedMeta(given.Metadata), Spec: *spec})
		}
	}
}

func (r *renderer) checkNameIsFree(name string, path *field.Path) bool {
	if name == r.name {
		r.addDocErrors(field.Invalid(path.Child("name"), name, "the application's name is reserved for its own Service and Ingress"))
	}
	return name != r.name
}

func (r *renderer) addService() {
	path, spec := specPath.Child("serviceType"), corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: r.selector()}
	if r.app.ServiceType != seedbed.ServiceOmit {
		spec.Ports = r.servicePorts()
	}
	if r.app.ExternalName != "" && r.app.ServiceType != seedbed.ServiceExternal {
		r.AddErrors(field.Forbidden(specPath.Child("externalName"), "this field requires the Service type external"))
	}
	switch {
	case r.app.ServiceType == seedbed.ServiceExternal:
		r.AddErrors(validate.Name(specPath.Child("externalName"), r.app.ExternalName, validation.IsDNS1123Subdomain)...)
		spec.Type, spec.ExternalName, spec.Selector = corev1.ServiceTypeExternalName, r.app.ExternalName, nil
	case len(spec.Ports) == 0 && r.app.ServiceType != "" && r.app.ServiceType != seedbed.ServiceOmit:
		r.AddErrors(field.Invalid(path, r.app.ServiceType, "no container has a port"))
	case len(spec.Ports) == 0:
		if len(r.doc.Service.Annotations) > 0 {
			r.AddNote("service.annotations", "the application has no Service")
		}
		return
	case r.app.ServiceType == seedbed.ServiceLoadBalancer:
		spec.Type = corev1.ServiceTypeLoadBalancer
	}
	r.add(namePath, &corev1.Service{ObjectMeta: r.namespacedMeta(podspec.Metadata{Name: r.name, Annotations: r.doc.Service.Annotations}), Spec: spec})
}

func (r *renderer) servicePorts() (ports []corev1.ServicePort) {
	names, numbers := validate.Unique{}, validate.Unique{}
	var unnamed field.ErrorList
	for i, container := range r.doc.Containers {
		for j, port := range container.Ports {
			if container.Init || port.ContainerPort == 0 {
				continue
			}
			path, protocol := r.doc.Paths.Container(i).Child("ports").Index(j), cmp.Or(port.Protocol, corev1.ProtocolTCP)
			r.addDocErrors(slices.Concat(names.Add(path.Child("name"), port.Name), numbers.Add(path, fmt.Sprintf("%d/%s", port.ContainerPort, protocol)))...)
			if port.Name == "" {
				unnamed = append(unnamed, field.Required(path.Child("name"), "a Service with several ports needs a name for each"))
			}
			ports = append(ports, corev1.ServicePort{Name: port.Name, Protocol: protocol, Port: port.ContainerPort, TargetPort: intstr.FromInt32(port.ContainerPort)})
		}
	}
	if len(ports) > 1 {
		r.addDocErrors(unnamed...)
	}
	return ports
}

// addHeadlessService adds the Service that gives a StatefulSet's Pods their DNS names, and returns its name.
func (r *renderer) addHeadlessService() (name string) {
	name = r.name + "-endpoints"
	r.add(namePath, &corev1.Service{ObjectMeta: r.namedMeta(name), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: r.selector(),
	}})
	return name
}
